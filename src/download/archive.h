#pragma once

#include <filesystem>
#include <functional>

#include "australis/data/dataset.h"
#include "australis/download/archives.h"

namespace australis::download {

/// A service that holds past analyses, opened for one subset.
class Archive {
 public:
  /// Keeps these times of a Dataset safely on disk. Any thread may call it.
  using Keep = std::function<void(const data::Dataset& states, std::span<const Time> times)>;

  virtual ~Archive() = default;

  virtual bool holds(Time time) const = 0;
  /// About what fetching one state sends over the network.
  virtual int64_t state_bytes(Time time) const = 0;
  virtual int months_at_once() const = 0;

  /// `scratch` is a folder that outlasts a cut run, and is deleted once it has served.
  virtual std::shared_ptr<data::Dataset> statics(const std::filesystem::path& scratch) const = 0;
  /// Fetches ascending times of one month.
  virtual void fetch(std::span<const Time> times, const std::filesystem::path& scratch,
                     const Keep& keep) const = 0;
};

std::shared_ptr<Archive> open_cds(const Subset& subset, const Services& services);
std::shared_ptr<Archive> open_weatherbench(Provider source, const Subset& subset,
                                           const Services& services);

}  // namespace australis::download

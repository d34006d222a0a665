#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <unordered_map>

#include "australis/core/digest.h"

namespace australis::score {

inline constexpr int kSumsFormatVersion = 2;

/// What one source made of one start.
struct Record {
  at::Tensor values;  ///< Float32, flat, on the CPU.
  std::string divergence;
};

/// A file that only grows: a line with the version and identity, then checksummed records. A
/// record that a power cut has torn is dropped, with all after it, when the file is next opened.
class Store {
 public:
  /// Starts afresh unless the file has this version and `identity`, or if there is no identity.
  Store(std::filesystem::path path, std::optional<Digest> identity);

  bool reusable() const { return identity_.has_value(); }
  bool contains(Digest key) const { return offsets_.contains(key); }
  void add(Digest key, const Record& record);
  Record get(Digest key);

  /// A store for one rank to add to, beside this one.
  Store part(int rank) const;
  /// Moves the records of all the parts into this store.
  void absorb_parts();

 private:
  std::optional<std::pair<Digest, Record>> read(int64_t offset, int64_t end);

  std::filesystem::path path_;
  std::optional<Digest> identity_;
  std::fstream file_;
  int64_t size_ = 0;
  std::unordered_map<Digest, int64_t> offsets_;
};

}  // namespace australis::score

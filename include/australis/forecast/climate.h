#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "australis/forecast/frames.h"

namespace australis::forecast {

/// Finds divergence that stays within the world's bounds, by holding a forecast to what the
/// region's own analyses do. Its measures are medians, which a storm, being local, barely moves.
/// docs/regional.md gives the limits.
class Climate {
 public:
  explicit Climate(std::shared_ptr<Frames> frames);

  /// Says where the first field has drifted too far from its start, or is too rough. `states` is
  /// physical (starts, channels of `layout`, rows, columns), on the whole grid.
  std::optional<std::string> find_departure(const at::Tensor& states, const Layout& layout,
                                            std::span<const Time> starts, Hours lead);

 private:
  /// How far analyses move over some time, by channel.
  struct Changes {
    at::Tensor mean;
    at::Tensor largest;
  };

  /// Reads a sample of the analyses, which a forecast that stays near its start never needs.
  void survey();
  Changes changes_over(Hours lead, bool whole_days) const;

  std::shared_ptr<Frames> frames_;
  at::Tensor roughness_;  ///< The largest in the sample, by channel. Undefined before the survey.
  std::map<Hours, Changes> changes_;
};

}  // namespace australis::forecast

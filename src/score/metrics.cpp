#include "score/metrics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>

namespace australis::score {
namespace {

class Builder {
 public:
  Builder(const SumsLayout& layout, const at::Tensor& means) : layout_(layout), means_(means) {}

  Metrics build() {
    errors();
    wind();
    if (layout_.anomalies) anomalies();
    if (layout_.members > 1) spread();
    if (layout_.rain) rain();
    return {measures_, at::cat(columns_, -1)};
  }

 private:
  at::Tensor mean(auto kind) const { return layout_.of(means_, kind); }

  void for_channels(const std::string& metric, const at::Tensor& values) {
    for (const auto& channel : layout_.channels) measures_.push_back({channel, metric});
    columns_.push_back(values);
  }

  void for_thresholds(const std::string& metric, const at::Tensor& values) {
    for (const auto threshold : layout_.rain_thresholds) {
      measures_.push_back(
          {layout_.channels[*layout_.rain], fmt::format("{}_{}mm", metric, threshold)});
    }
    columns_.push_back(values);
  }

  void errors() {
    for_channels("rmse", mean(Moment::squared_error).sqrt());
    for_channels("mae", mean(Moment::absolute_error));
    for_channels("bias", mean(Moment::error));
  }

  void wind() {
    const auto& channels = layout_.channels;
    const auto squares = mean(Moment::squared_error);
    for (int64_t east = 0; east < std::ssize(channels); ++east) {
      const auto& [name, level] = channels[east];
      if (name != "u" && name != "10u") continue;
      const auto north = std::ranges::find(channels, Channel{name == "u" ? "v" : "10v", level});
      if (north == channels.end()) continue;
      measures_.push_back({channels[east], "vector_rmse"});
      columns_.push_back(
          (squares.narrow(-1, east, 1) + squares.narrow(-1, north - channels.begin(), 1)).sqrt());
    }
  }

  void anomalies() {
    const auto forecast = mean(Moment::squared_anomaly);
    const auto analysed = mean(Moment::squared_analysed_anomaly);
    // The error is the difference of the two anomalies, so their product needs no sum of its own.
    const auto product = (forecast + analysed - mean(Moment::squared_error)) / 2;
    for_channels("acc", product / (forecast * analysed).sqrt());
    for_channels("activity",
                 (mean(Moment::anomaly_variance) / mean(Moment::analysed_anomaly_variance)).sqrt());
  }

  void spread() {
    for_channels("crps", mean(Spread::crps));
    for_channels("spread_skill", (mean(Spread::variance) / mean(Moment::squared_error)).sqrt());
    for_channels("area_mean_crps", mean(Spread::crps_of_area_mean));
  }

  void rain() {
    measures_.push_back({layout_.channels[*layout_.rain], "total_ratio"});
    columns_.push_back(1 + mean(Moment::error).narrow(-1, *layout_.rain, 1) /
                               mean(SumsLayout::Part::analysed_rain));

    const auto forecast = mean(Event::forecast);
    const auto analysed = mean(Event::analysed);
    const auto hits = mean(Event::both);
    const auto either = forecast + analysed - hits;
    const auto by_chance = forecast * analysed;
    for_thresholds("ets", (hits - by_chance) / (either - by_chance));
    for_thresholds("csi", hits / either);
    for_thresholds("pod", hits / analysed);
    for_thresholds("far", 1 - hits / forecast);
    for_thresholds("frequency_bias", forecast / analysed);
    // The fair Brier score is (p - o)^2 - p (1 - p) / (M - 1), and p^2 = p - p (1 - p).
    const auto brier = forecast + analysed - 2 * hits - mean(Event::variance);
    for_thresholds("brier", brier);
    for_thresholds("brier_skill", 1 - brier / (analysed * (1 - analysed)));
  }

  const SumsLayout& layout_;
  const at::Tensor& means_;
  std::vector<Measure> measures_;
  std::vector<at::Tensor> columns_;
};

}  // namespace

Metrics metrics(const SumsLayout& layout, const at::Tensor& means) {
  return Builder(layout, means).build();
}

}  // namespace australis::score

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "australis/score/source.h"

namespace australis::score {

std::optional<int64_t> rain_channel(const Layout& layout);
/// How many of the dataset's states to hold at a time.
int64_t states_at_once(const data::Dataset& dataset);

/// Removes up to `count` times from the front of `rest`, and returns them.
std::span<const Time> take(std::span<const Time>& rest, int64_t count);

/// A Source's states as its Receiver takes them, from one row for each member of each start.
at::Tensor by_start(const at::Tensor& rows, int64_t members);
/// From a fault or an empty text for each such row, the first fault of each start.
std::vector<std::string> first_of_each_start(std::span<const std::string> faults, int64_t members);

/// Area-weighted means over the region, for one start, lead and channel. An anomaly is a departure
/// from the climatology; its variance is taken about its mean over the region. An ensemble is
/// taken as its mean.
enum class Moment {
  error,
  absolute_error,
  squared_error,
  squared_anomaly,
  anomaly_variance,
  squared_analysed_anomaly,
  analysed_anomaly_variance,
};

/// Area-weighted means for a threshold of rain, of the chance p that the forecast gives it, and of
/// o, which is 1 where the analysis reaches it. A single forecast's p is 0 or 1.
enum class Event {
  forecast,  ///< p
  analysed,  ///< o
  both,      ///< p o
  variance,  ///< p (1 - p) M / (M - 1), for M members.
};

/// More means for each channel, kept where some source is an ensemble.
enum class Spread {
  crps,      ///< In its fair form.
  variance,  ///< Of the members, times (M + 1) / M, which makes it the mean's squared error.
  crps_of_area_mean,
};

/// The shape of a start's record: the sums of each lead, the squared errors of the maps and, for
/// the example alone, the maps' forecast.
struct SumsLayout {
  std::vector<Channel> channels;
  std::vector<Hours> leads;
  bool anomalies = false;
  std::optional<int64_t> rain;
  std::vector<double> rain_thresholds;  ///< Millimetres; empty without rain.
  std::vector<int64_t> maps;            ///< Channels.
  Hours map_lead{0};
  int64_t map_rows = 0;
  int64_t map_columns = 0;

  int64_t members = 1;          ///< Of the largest ensemble among the sources.
  std::vector<int64_t> ranked;  ///< The channels that have a rank histogram.

  /// The parts of one lead's sums, in their order.
  enum class Part { moments, events, analysed_rain, spread, ranks, reliability };
  int64_t size_of(Part part) const;
  int64_t offset_of(Part part) const;
  at::Tensor of(const at::Tensor& sums, Part part) const;
  /// Of one lead's sums.
  int64_t width() const;
  int64_t sums_size() const { return std::ssize(leads) * width(); }
  int64_t maps_size() const { return std::ssize(maps) * map_rows * map_columns; }

  /// Views of (..., width): (..., channels) and (..., thresholds).
  at::Tensor of(const at::Tensor& sums, Moment moment) const;
  at::Tensor of(const at::Tensor& sums, Event event) const;
  at::Tensor of(const at::Tensor& sums, Spread spread) const;
  /// (..., ranked, members + 1): the share of the area where the analysis has each rank.
  at::Tensor ranks(const at::Tensor& sums) const;
  /// (..., 2, thresholds, members + 1): the share where so many members reach the threshold, and
  /// the share where the analysis does too.
  at::Tensor reliability(const at::Tensor& sums) const;
  /// From (..., channels, rows, columns) to (..., maps, rows, columns).
  at::Tensor map_fields(const at::Tensor& states) const;
  /// Averages (count, maps, rows, columns) down to the maps' size.
  at::Tensor shrink(const at::Tensor& fields) const;
};

/// The leads that a source gives.
std::vector<Hours> leads_of(const SourceFacts& source, std::span<const Hours> leads);

/// Turns forecasts into records, on the device, which it waits for once a batch.
class SumAccumulator {
 public:
  SumAccumulator(SumsLayout layout, const Grid& region, at::Device device);

  struct Result {
    at::Tensor records;  ///< Float32 (starts, sums and maps), on the CPU.
    at::Tensor example;  ///< Flat: the maps' forecast from the batch's first start.
  };

  /// Must see `batch.analyses` and `batch.climate` before `add` does.
  void prepare(const Batch& batch);
  /// Begins a record for each of the batch's starts. What is never added is left at no error.
  void begin(const Batch& batch);
  void add(const SourceFacts& source, const Batch& batch, Hours lead, const at::Tensor& forecast);
  Result finish() const;

 private:
  at::Tensor area_mean(const at::Tensor& row_sums) const;
  at::Tensor anomaly_moments(const at::Tensor& anomaly) const;
  void add_rain(const at::Tensor& sums, const at::Tensor& members,
                const at::Tensor& analysis) const;
  void add_spread(const at::Tensor& sums, const at::Tensor& members,
                  const at::Tensor& analysis) const;

  SumsLayout layout_;
  at::Tensor weights_;           ///< Float64 (rows): of one cell in each row.
  at::Tensor thresholds_;        ///< (thresholds, 1, 1), in the data's units.
  at::Tensor analysed_moments_;  ///< (times, 2 * channels).
  at::Tensor records_;
};

}  // namespace australis::score

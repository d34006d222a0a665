#include "score/climatology.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "australis/core/progress.h"
#include "score/sums.h"

namespace australis::score {
namespace {

namespace chrono = std::chrono;

constexpr int64_t kTerms = 5;

Hours hour_of_day(Time time) {
  return chrono::floor<Hours>(time - chrono::floor<chrono::days>(time));
}

std::array<double, kTerms> cycles(Time time) {
  const double angle = 2 * std::numbers::pi * time.time_since_epoch().count() /
                       chrono::seconds(chrono::years(1)).count();
  return {1, std::cos(angle), std::sin(angle), std::cos(2 * angle), std::sin(2 * angle)};
}

// Weather persists for days, so in a long period every few days tell as much as all of them.
std::vector<Time> sample(const std::vector<Time>& times, const Period& period, Hours hour) {
  constexpr size_t kEnoughDays = 240;
  std::vector<Time> days;
  for (const auto time : times) {
    if (period.contains(time) && time == chrono::floor<chrono::days>(time) + hour)
      days.push_back(time);
  }
  const auto stride = std::clamp<size_t>(days.size() / kEnoughDays, 1, 5);
  std::vector<Time> chosen;
  for (size_t i = 0; i < days.size(); i += stride) chosen.push_back(days[i]);
  return chosen;
}

// Least squares, by its normal equations.
struct Fit {
  at::Tensor gram = at::zeros({kTerms, kTerms}, at::kDouble);
  at::Tensor products;  // (terms, values of a state).
  std::set<chrono::month> months;

  void add(std::span<const Time> times, const at::Tensor& states) {
    auto values = states.flatten(1);
    if (!products.defined()) products = at::zeros({kTerms, values.size(1)}, at::kFloat);
    const auto complete = values.sum(1).isfinite();
    auto design = at::zeros({std::ssize(times), kTerms}, at::kDouble);
    for (int64_t i = 0; i < std::ssize(times); ++i) {
      if (!complete[i].item<bool>()) continue;
      design[i] = at::tensor(at::ArrayRef<double>(cycles(times[i])));
      months.insert(chrono::year_month_day(chrono::floor<chrono::days>(times[i])).month());
    }
    if (!complete.all().item<bool>()) values = values.nan_to_num(0, 0, 0);
    gram.addmm_(design.t(), design);
    products.addmm_(design.t().to(at::kFloat), values);
  }

  at::Tensor solve(int64_t terms) const {
    const auto inverse = at::linalg_inv(gram.slice(0, 0, terms).slice(1, 0, terms));
    return inverse.mm(products.slice(0, 0, terms).to(at::kDouble)).to(at::kFloat);
  }
};

}  // namespace

std::optional<Climatology> Climatology::fit(const data::Dataset& dataset, const Window& region,
                                            const Period& period, std::span<const Time> needed,
                                            at::Device device) {
  std::map<Hours, std::vector<Time>> samples;
  int64_t total = 0;
  for (const auto time : needed) samples[hour_of_day(time)];
  for (auto& [hour, times] : samples) {
    times = sample(dataset.times(), period, hour);
    if (times.empty()) return std::nullopt;
    total += std::ssize(times);
  }

  Climatology result;
  result.rain_ = rain_channel(dataset.layout());
  const auto at_once = states_at_once(dataset);
  Progress progress("Climatology", total, "times");
  std::string inputs;
  bool seasonal = true;
  for (const auto& [hour, all_times] : samples) {
    Fit fit;
    for (std::span<const Time> rest = all_times; !rest.empty();) {
      const auto times = take(rest, at_once);
      const auto states = region.of(dataset.read(times)).contiguous();
      fit.add(times, states);
      inputs += fmt::format("{} {}", to_string(times.front()), digests(states.unbind()));
      progress.advance(std::ssize(times));
    }
    if (fit.months.empty()) return std::nullopt;
    const int64_t terms = fit.months.size() == 12 ? kTerms : 1;
    seasonal = seasonal && terms > 1;
    result.coefficients_[hour] =
        fit.solve(terms).view({terms, -1, region.rows, region.columns}).to(device);
  }
  result.identity_ = digest(inputs);
  result.description_ = fmt::format(
      "{}, by hour of the day{}", to_string(period),
      seasonal ? " and season" : "; it has no seasons, since the period lacks some months");
  return result;
}

at::Tensor Climatology::at(std::span<const Time> times) const {
  std::vector<at::Tensor> means;
  for (const auto time : times) means.push_back(coefficients_.at(hour_of_day(time))[0]);
  auto states = at::stack(means);
  for (int64_t i = 0; i < std::ssize(times); ++i) {
    const auto& coefficients = coefficients_.at(hour_of_day(times[i]));
    const auto weights = cycles(times[i]);
    for (int64_t term = 1; term < coefficients.size(0); ++term) {
      states[i].add_(coefficients[term], weights.at(term));
    }
  }
  if (rain_) states.select(1, *rain_).clamp_min_(0);
  return states;
}

}  // namespace australis::score

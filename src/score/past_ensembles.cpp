// The baselines of an ensemble, whose members come from the past.
#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "score/sums.h"

namespace australis::score {
namespace {

namespace chrono = std::chrono;

// Fair scores do not depend on the number, and each member of a dressed model costs a forecast.
constexpr int64_t kMembers = 8;
// Times at one hour share their members for this long, which saves reading and forecasting.
constexpr chrono::days kSpell{10};

using Spell = std::pair<int64_t, Time::duration>;  // Its number, and the time of day.

Spell spell_of(Time time) {
  return {time.time_since_epoch() / kSpell, time - chrono::floor<chrono::days>(time)};
}

// One time from each of kMembers equal parts of the candidates, so that they lie apart. Empty if
// too few are usable.
std::vector<Time> draw_times(const Past& past, const Spell& spell,
                             const std::function<bool(Time)>& usable) {
  constexpr double kNearDays = 20;
  const Time middle(spell.first * kSpell + kSpell / 2);
  const auto days_apart_in_season = [&](Time time) {
    const chrono::duration<double, chrono::days::period> year = chrono::years(1);
    const chrono::duration<double, chrono::days::period> apart = time - middle;
    return std::abs(std::remainder(apart.count(), year.count()));
  };
  std::vector<Time> candidates;
  for (const Time time : past.frames->dataset().times()) {
    if (past.period.contains(time) && spell_of(time).second == spell.second)
      candidates.push_back(time);
  }
  std::ranges::stable_sort(candidates, {}, days_apart_in_season);
  std::vector<Time> near;
  for (const Time time : candidates) {
    if (days_apart_in_season(time) > kNearDays && std::ssize(near) >= 2 * kMembers) break;
    if (usable(time)) near.push_back(time);
  }
  if (std::ssize(near) < kMembers) return {};
  std::ranges::sort(near);
  const auto draws = at::rand(
      {kMembers},
      keyed_generator(past.seed, fmt::format("past {}", spell.second.count()), spell.first),
      at::kDouble);
  std::vector<Time> chosen;
  for (int64_t i = 0; i < kMembers; ++i) {
    const int64_t first = i * std::ssize(near) / kMembers;
    const int64_t size = (i + 1) * std::ssize(near) / kMembers - first;
    chosen.push_back(near[first + static_cast<int64_t>(size * draws[i].item<double>())]);
  }
  return chosen;
}

// The times of each spell, and the fields of those in use.
class Pools {
 public:
  explicit Pools(Past past) : past_(std::move(past)) {}

  forecast::Frames& frames() const { return *past_.frames; }

  // `needs` gives the analyses that a candidate reads, or none if it cannot be used.
  const std::vector<Time>& times(Time time, const std::function<std::vector<Time>(Time)>& needs) {
    const auto [found, fresh] = times_.try_emplace(spell_of(time));
    if (!fresh) return found->second;
    const auto is_held = [&](Time some) {
      return past_.period.contains(some) &&
             std::ranges::binary_search(frames().dataset().times(), some);
    };
    std::set<Time> flawed;
    const auto usable = [&](Time candidate) {
      const auto all = needs(candidate);
      return !all.empty() && !flawed.contains(candidate) && std::ranges::all_of(all, is_held);
    };
    // Only those that are drawn are read. If one has a gap, the draw is made again without it.
    for (size_t known = SIZE_MAX; std::exchange(known, flawed.size()) != flawed.size();) {
      found->second = draw_times(past_, found->first, usable);
      auto& text = digests_[found->first] = "";
      for (const Time drawn : found->second) {
        for (const auto& summary : frames().summaries(needs(drawn))) {
          if (!summary.flaw.empty()) flawed.insert(drawn);
          text += to_hex(summary.digest);
        }
      }
    }
    return found->second;
  }

  Digest digest_at(Time time) const { return digest(digests_.at(spell_of(time))); }

  const at::Tensor& fields(Time time, const std::function<at::Tensor()>& make) {
    auto& held = fields_[spell_of(time)];
    if (!held.defined()) held = make();
    return held;
  }

  // Starts come in order.
  void forget_before(Time time) {
    fields_.erase(fields_.begin(), fields_.lower_bound({spell_of(time).first, {}}));
  }

 private:
  Past past_;
  std::map<Spell, std::vector<Time>> times_;
  std::map<Spell, std::string> digests_;
  std::map<Spell, at::Tensor> fields_;
};

class ClimatologicalEnsemble : public Source {
 public:
  explicit ClimatologicalEnsemble(const Past& past)
      : Source({.name = "climatological-ensemble",
                .description = fmt::format("{} analyses from {}, at the same hour and season",
                                           kMembers, to_string(past.period)),
                .identity = "climatological ensemble",
                .step = Hours(1),
                .members = kMembers,
                .training_periods = {past.period}}),
        pools_(past) {}

  bool has(Time start, std::span<const Hours> leads) const override {
    return std::ranges::none_of(leads, [&](Hours lead) { return pool(start + lead).empty(); });
  }

  std::string other_inputs(Time start, std::span<const Hours> leads) const override {
    std::string text;
    for (const Hours lead : leads) text += to_hex(pools_.digest_at(start + lead));
    return text;
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    pools_.forget_before(batch.starts.front());
    auto& frames = pools_.frames();
    for (const Hours lead : leads) {
      std::vector<at::Tensor> states;
      states.reserve(batch.starts.size());
      for (const Time start : batch.starts) {
        states.push_back(pools_.fields(start + lead, [&] {
          return frames.region()
              .of(frames.sequences(pool(start + lead), lead, 0, 1, at::kCPU)[0])
              .contiguous();
        }));
      }
      receive(lead, at::stack(states));
    }
    return {};
  }

 private:
  const std::vector<Time>& pool(Time time) const {
    return pools_.times(time, [](Time candidate) { return std::vector{candidate}; });
  }

  mutable Pools pools_;
};

class Dressed : public Source {
 public:
  Dressed(std::string name, std::shared_ptr<Source> single, const Past& past)
      : Source(single->facts()), single_(std::move(single)), pools_(past) {
    if (facts_.members > 1)
      fail<ConfigError>("'{}' is an ensemble already, and cannot be dressed.", name);
    facts_.name = std::move(name);
    facts_.description +=
        fmt::format("; dressed with {} of its errors from {}", kMembers, to_string(past.period));
    if (!facts_.identity.empty()) facts_.identity += " dressed";
    if (std::ranges::any_of(facts_.training_periods,
                            [&](const Period& own) { return own.overlaps(past.period); }))
      facts_.notes.insert(
          "is dressed with errors from its own training dates, which are too small");
    facts_.training_periods.push_back(past.period);
    facts_.members = kMembers;
    facts_.batch_size = std::max<int64_t>(facts_.batch_size / kMembers, 1);
  }

  bool has(Time start, std::span<const Hours> leads) const override {
    return single_->has(start, leads) && !pool(start, leads).empty();
  }

  std::string other_inputs(Time start, std::span<const Hours> leads) const override {
    auto text = single_->other_inputs(start, leads) + to_hex(pools_.digest_at(start));
    for (const Time earlier : pool(start, leads)) text += single_->other_inputs(earlier, leads);
    return text;
  }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    pools_.forget_before(batch.starts.front());
    std::vector<at::Tensor> errors;
    errors.reserve(batch.starts.size());
    for (const Time start : batch.starts)
      errors.push_back(
          pools_.fields(start, [&] { return past_errors(pool(start, leads), leads); }));
    const auto rain = rain_channel(layout());
    return single_->forecast(batch, leads, [&](Hours lead, const at::Tensor& state) {
      auto members = state.unsqueeze(1).repeat({1, kMembers, 1, 1, 1});
      for (int64_t i = 0; i < members.size(0); ++i)
        members[i] -= errors[i][std::ranges::find(leads, lead) - leads.begin()].to(state.device());
      if (rain) members.select(2, *rain).clamp_min_(0);
      receive(lead, members);
    });
  }

 private:
  const Layout& layout() const {
    return facts_.layout ? *facts_.layout : pools_.frames().dataset().layout();
  }

  const std::vector<Time>& pool(Time start, std::span<const Hours> leads) const {
    return pools_.times(start, [&](Time candidate) {
      std::vector<Time> times;
      for (Hours offset = -facts_.history; single_->has(candidate, leads) && offset <= leads.back();
           offset += leads.front())
        times.push_back(candidate + offset);
      return times;
    });
  }

  // (leads, members, channels, rows, columns). Three digits of an error are enough.
  at::Tensor past_errors(std::span<const Time> starts, std::span<const Hours> leads) const {
    auto& frames = pools_.frames();
    const auto region = frames.region();
    const auto own = at::tensor(frames.dataset().layout().positions_of(layout()));
    auto errors = at::empty(
        {std::ssize(leads), kMembers, layout().size(), region.rows, region.columns}, at::kBFloat16);
    for (int64_t first = 0; !starts.empty();) {
      const auto some = take(starts, std::max<int64_t>(single_->facts().batch_size, 1));
      const auto analyses = [&](Hours lead) {
        return region.of(frames.sequences(some, lead, 1, 1, at::kCPU)[0]);
      };
      const std::vector times(some.begin(), some.end());
      single_->forecast(
          {times, times, analyses(Hours(0))}, leads, [&](Hours lead, const at::Tensor& state) {
            // A past forecast with a gap lends no error there.
            const auto error = (state.cpu() - analyses(lead).index_select(1, own)).nan_to_num_(0);
            errors[std::ranges::find(leads, lead) - leads.begin()]
                .narrow(0, first, error.size(0))
                .copy_(error);
          });
      first += std::ssize(some);
    }
    return errors;
  }

  std::shared_ptr<Source> single_;
  mutable Pools pools_;
};

}  // namespace

std::shared_ptr<Source> climatological_ensemble(const Past& past) {
  return std::make_shared<ClimatologicalEnsemble>(past);
}

std::shared_ptr<Source> dressed(std::string name, std::shared_ptr<Source> single,
                                const Past& past) {
  return std::make_shared<Dressed>(std::move(name), std::move(single), past);
}

}  // namespace australis::score

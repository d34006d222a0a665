#include "data/periods.h"

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "data/trends.h"

namespace australis::data {
namespace {

using formats::kNoTime;
using formats::Record;
using formats::Statistic;
using Duration = Time::duration;

constexpr Hours kDay{24};

double in_hours(Duration duration) { return std::chrono::duration<double>(duration) / Hours(1); }

// What cdo's bounds leave out. Given hourly amounts without bounds, it bounds the sum of 01 to 06
// UTC by those two times, though the first amount fell from 00 UTC. Given amounts with bounds, it
// is right. The two are told apart by which period anybody would sum over.
Duration left_out_by_cdo(const formats::Field& field) {
  const auto& records = *field.records;
  if (!field.bounds_from_cdo || records.size() < 2) return {};
  // The first and last sums may be cut short.
  const Record& one = records[(records.size() - 1) / 2];
  const Record& next = records[(records.size() + 1) / 2];
  if (one.since == kNoTime || next.since == kNoTime) return {};
  const Duration width = one.until - one.since;
  const Duration gap = next.since - one.until;
  // The spacing of what was summed: the gap between blocks, or the step of a running sum.
  const Duration spacing = gap >= Duration() ? gap : next.until - one.until;
  const auto is_usual = [](Duration period) {
    return kDay % period == Duration() || period % kDay == Duration();
  };
  if (spacing <= Duration() || width % spacing != Duration() || !is_usual(width + spacing))
    return {};
  if (!is_usual(width)) return spacing;
  fail(
      "The period of '{0}' in {1} is ambiguous. Its time bounds span {2:g} hours, but cdo gives "
      "those bounds to a sum over {3:g} hours too. Give the variable the attribute "
      "accumulation_hours = {2:g} or {3:g}, whichever is true.",
      field.name, field.file, in_hours(width), in_hours(width + spacing));
}

// Entries of one run, or all those that have no lead, follow one another.
Time run_of(const Entry& entry) {
  return entry.stamp.start == entry.stamp.valid ? kNoTime : entry.stamp.start;
}

// Each entry with the one before it in time. Of those that end together, the shortest stands for
// all.
std::vector<Succession> successions(std::vector<Entry> entries) {
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::tuple(run_of(entry), entry.stamp.valid, entry.stamp.valid - entry.since);
  });
  const auto repeats = std::ranges::unique(entries, {}, &Entry::stamp);
  entries.erase(repeats.begin(), repeats.end());
  std::vector<Succession> all;
  for (size_t i = 1; i < entries.size(); ++i) {
    if (run_of(entries[i - 1]) == run_of(entries[i])) all.push_back({entries[i - 1], entries[i]});
  }
  return all;
}

Duration least_spacing(const std::vector<Succession>& all) {
  return all.empty() ? Duration() : std::ranges::min(all, {}, &Succession::step).step();
}

// The entries of one series whose files say the same kind of thing about their periods.
class Group {
 public:
  Group(std::span<Entry> entries, const Series& series, const Grid& grid)
      : entries_(entries),
        series_(series),
        grid_(grid),
        field_(*series.parts[entries.front().part].field),
        successions_(successions({entries.begin(), entries.end()})),
        spacing_(least_spacing(successions_)) {}

  void check_stated() const {
    // Our own files were checked when they were made, and a remote store's line may be slow.
    if (field_.from_australis || field_.connections > 0) return;
    std::vector<Succession> totals;
    std::vector<Succession> amounts;
    for (const auto& one : successions_)
      (one.before.since == one.after.since ? totals : amounts).push_back(one);
    if (any_falls(trends_of(totals))) {
      fail(
          "'{}' in {} is labelled as totals that run from one time, but it falls from one step to "
          "the next, which totals cannot. If each value is the amount in its own step, correct "
          "the step ranges or time bounds.",
          field_.name, field_.file);
    }
    if (any_are_totals(trends_of(amounts), kRisesAgainstLabel)) refuse_totals("is labelled as");
  }

  // A rate is taken as the mean since the time before.
  void settle_rates() const {
    const bool snapshots = field_.statistic == Statistic::instant;
    if (snapshots && spacing_ > Hours(1)) {
      fail(
          "'{}' in {} holds the rate at instants {:g} hours apart, which does not give the amount "
          "between them. Use accumulations, mean rates, or rates for every hour.",
          field_.name, field_.file, in_hours(spacing_));
    }
    if (any_are_totals(trends_of(successions_), kRisesAgainstLabel))
      refuse_totals("has the units of");
    // ERA5's mean rates are those of the last hour, however few of the hours were fetched.
    const bool last_hour = field_.from_grib && field_.statistic == Statistic::mean;
    const Duration period = last_hour ? std::min<Duration>(spacing_, Hours(1)) : spacing_;
    for (auto& entry : entries_) entry.since = entry.stamp.valid - period;
  }

  // Without a label, ERA5 gives the last hour's amount, ERA5-Land the total since midnight, and a
  // forecast the total since its start. The values tell which it is.
  void settle_amounts() const {
    const bool forecast = run_of(entries_.front()) != kNoTime;
    const auto trends = trends_of(successions_);
    const bool totals = any_are_totals(trends, kRisesWithoutLabel);
    if (forecast && (totals || spacing_ == Duration() || spacing_ > Hours(1))) {
      if (any_falls(trends)) refuse_falling_forecast();
      for (auto& entry : entries_) entry.since = entry.stamp.start;
    } else if (totals) {
      if (!reset_at_midnight(trends)) refuse_totals("would be read as");
      for (auto& entry : entries_)
        entry.since = std::chrono::ceil<std::chrono::days>(entry.stamp.valid) - kDay;
    } else {
      const Duration period =
          spacing_ > Duration() ? std::min<Duration>(spacing_, Hours(1)) : Hours(1);
      for (auto& entry : entries_) entry.since = entry.stamp.valid - period;
    }
  }

 private:
  // The fewest rises that show totals.
  static constexpr int64_t kRisesAgainstLabel = 6;
  static constexpr int64_t kRisesWithoutLabel = 4;

  std::vector<Trend> trends_of(std::span<const Succession> some) const {
    return sample_trends(some, series_, grid_);
  }

  static bool any_falls(const std::vector<Trend>& trends) {
    return std::ranges::any_of(trends, [](const Trend& trend) { return !trend.falls.empty(); });
  }
  static bool any_are_totals(const std::vector<Trend>& trends, int64_t fewest_rises) {
    return std::ranges::any_of(
        trends, [&](const Trend& trend) { return trend.shows_totals(fewest_rises); });
  }
  static bool reset_at_midnight(const std::vector<Trend>& trends) {
    for (const auto& trend : trends) {
      for (const auto& fall : trend.falls) {
        if (fall.before.stamp.valid.time_since_epoch() % kDay != Duration()) return false;
      }
    }
    return any_falls(trends);
  }

  [[noreturn]] void refuse_totals(std::string_view claim) const {
    fail(
        "'{}' in {} {} the amount in each step, but its values only rise until they reset, as "
        "running totals do. Subtract from each total the one before it, except after a reset, or "
        "give the file time bounds that say when each total began.",
        field_.name, field_.file, claim);
  }

  [[noreturn]] void refuse_falling_forecast() const {
    fail(
        "The period of '{}' in {} is not stated. It is no total since the forecast's start, as it "
        "falls from one lead to another. If each value is the amount in the {:g} hours up to its "
        "time, give the variable the attribute accumulation_hours = {:g}. If the totals reset on "
        "the way, give the file time bounds.",
        field_.name, field_.file, in_hours(spacing_), in_hours(spacing_));
  }

  std::span<Entry> entries_;
  const Series& series_;
  const Grid& grid_;
  const formats::Field& field_;
  std::vector<Succession> successions_;
  Duration spacing_;
};

}  // namespace

std::vector<Record> stated_periods(const Part& part) {
  const auto& field = *part.field;
  auto records = *field.records;
  const bool bounded =
      !records.empty() && records.front().since != kNoTime && field.statistic != Statistic::instant;
  if (field.statistic == Statistic::mean && !part.conversion.per_second) {
    fail(
        "'{}' in {} holds means of amounts in {}, and does not say over how long each amount fell. "
        "Sum the amounts instead, or give it the units of a rate, such as mm/h.",
        field.name, field.file, field.units);
  }
  const Duration left_out = bounded && !field.accumulation ? left_out_by_cdo(field) : Duration();
  for (auto& record : records) {
    if (!bounded || record.since == kNoTime) {
      record.since = kNoTime;
    } else {
      if (field.accumulation && record.until - record.since > *field.accumulation) {
        fail(
            "'{}' in {} has accumulation_hours = {}, but its time bounds span {:g} hours. Correct "
            "or remove the attribute.",
            field.name, field.file, field.accumulation->count(),
            in_hours(record.until - record.since));
      }
      // Its time may lie anywhere within the bounds.
      if (record.start == record.valid) record.start = record.until;
      record.valid = record.until;
      record.since -= left_out;
    }
    if (field.accumulation) record.since = record.valid - *field.accumulation;
    // Python Aurora's variables are sums over its step.
    if (field.batch && record.since == kNoTime) record.since = record.valid - field.batch->step;
  }
  return records;
}

void settle_periods(std::vector<Entry>& entries, const Series& series, const Grid& grid,
                    bool trusted) {
  // A forecast's first time has no lead, but it is not an analysis of the hour before.
  std::set<int64_t> forecast_parts;
  for (const auto& entry : entries) {
    if (run_of(entry) != kNoTime) forecast_parts.insert(entry.part);
  }
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.since == kNoTime && run_of(entry) == kNoTime &&
           forecast_parts.contains(entry.part);
  });

  const auto kind = [&](const Entry& entry) {
    const auto& [field, level, conversion] = series.parts[entry.part];
    return std::tuple(entry.since == kNoTime, conversion.per_second, run_of(entry) == kNoTime,
                      field->from_australis, std::string_view(field->name));
  };
  std::ranges::stable_sort(entries, {}, kind);
  for (auto first = entries.begin(); first != entries.end();) {
    const auto last = std::ranges::upper_bound(first, entries.end(), kind(*first), {}, kind);
    const Group group({first, last}, series, grid);
    if (first->since != kNoTime) {
      if (!trusted) group.check_stated();
    } else if (series.parts[first->part].conversion.per_second) {
      group.settle_rates();
    } else {
      group.settle_amounts();
    }
    first = last;
  }
  std::erase_if(entries, [](const Entry& entry) {
    const bool before_the_run = run_of(entry) != kNoTime && entry.since < entry.stamp.start;
    return before_the_run || entry.since >= entry.stamp.valid;
  });
}

}  // namespace australis::data

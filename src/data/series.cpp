#include "data/series.h"

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "data/accumulation.h"
#include "data/periods.h"

namespace australis::data {
namespace {

// No analysis can measure a sum, a mean or a maximum over time. Its provider takes that from a
// short forecast, which comes without any state.
bool is_over_interval(const formats::Field& field, const Variable& variable) {
  using enum formats::Statistic;
  return variable.accumulates || field.statistic == mean || field.statistic == other;
}

// Keeps the latest start for each valid time, and then forgets the starts.
void keep_shortest_leads(std::vector<Entry>& entries) {
  const auto period = [](const Entry& entry) { return std::pair(entry.stamp.valid, entry.since); };
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    return std::pair(period(entry), entry.stamp.valid - entry.stamp.start);
  });
  size_t kept = 0;
  for (const Entry entry : entries) {
    const bool older = kept > 0 && period(entries[kept - 1]) == period(entry) &&
                       entries[kept - 1].stamp != entry.stamp;
    if (!older) entries[kept++] = entry;
  }
  entries.resize(kept);
  for (auto& entry : entries) entry.stamp.start = formats::kNoTime;
}

}  // namespace

std::string to_string(const Stamp& stamp) {
  using australis::to_string;
  if (stamp.valid == formats::kNoTime) return "every time";
  if (stamp.start == formats::kNoTime) return to_string(stamp.valid);
  return fmt::format("{} in the forecast from {}", to_string(stamp.valid), to_string(stamp.start));
}

Series find_series(const std::vector<MatchedField>& sources, const Variable& variable,
                   double level) {
  std::vector<std::pair<const MatchedField*, int64_t>> found;
  std::map<std::string_view, int> best_rank;  // By file.
  const MatchedField* unplaced = nullptr;
  for (const auto& source : sources) {
    if (source.variable != &variable) continue;
    const auto held = std::ranges::find(source.levels, level);
    if (level != 0 && held == source.levels.end()) {
      if (source.levels.empty()) unplaced = &source;
      continue;
    }
    found.emplace_back(&source, level == 0 ? 0 : held - source.levels.begin());
    int& least = best_rank.try_emplace(source.field->file, source.match_rank).first->second;
    least = std::min(least, source.match_rank);
  }
  // The reason why its levels are unknown may be the reason why the channel is missing.
  if (found.empty() && unplaced != nullptr) require_readable(*unplaced->field);
  Series series{&variable, level};
  for (const auto& [source, index] : found) {
    if (source->match_rank != best_rank[source->field->file]) continue;
    require_usable(*source);
    series.parts.push_back({source->field, index, conversion_of(*source)});
  }
  return series;
}

std::vector<Term> Series::terms(const Stamp& stamp) const {
  if (accumulation > Hours(0)) return accumulation_terms(*entries, stamp, accumulation);
  const std::span<const Entry> copies =
      std::ranges::equal_range(*entries, stamp, {}, &Entry::stamp);
  if (copies.empty()) return {};
  return {{1, copies}};
}

std::vector<Stamp> Series::stamps() const {
  std::vector<Stamp> all;
  for (const auto& entry : *entries) {
    if (all.empty() || all.back() != entry.stamp) all.push_back(entry.stamp);
  }
  if (accumulation > Hours(0))
    std::erase_if(all, [&](const Stamp& stamp) { return terms(stamp).empty(); });
  return all;
}

std::string Series::name() const {
  return level == 0 ? std::string(variable->name)
                    : fmt::format("{} at {:g} hPa", variable->name, level);
}

SeriesIndexer::SeriesIndexer(Lookup lookup, std::optional<int64_t> member, Hours accumulation,
                             const std::vector<MatchedField>& all)
    : lookup_(lookup), member_(member), accumulation_(accumulation) {
  const auto looks_ahead = [](const formats::Record& record) {
    return record.start != record.valid;
  };
  for (const auto& [field, variable, levels, in_metres, match_rank] : all) {
    const bool state =
        variable->kind != VariableKind::fixed && !is_over_interval(*field, *variable);
    if ((state || field->from_australis) && field->records &&
        !forecast_files_.contains(field->file) && std::ranges::any_of(*field->records, looks_ahead))
      forecast_files_.insert(field->file);
  }
}

void SeriesIndexer::index(Series& series, const Grid& grid) {
  const auto& variable = *series.variable;
  if (variable.accumulates) series.accumulation = accumulation_;
  // Accumulations and static fields index their records in ways of their own.
  const bool plain =
      !variable.accumulates && variable.kind != VariableKind::fixed && !variable.declared;
  std::vector<const void*> key;
  key.reserve(series.parts.size());
  for (const auto& part : series.parts) key.push_back(part.field->records.get());
  if (const auto alike = indexed_.find(key); plain && alike != indexed_.end()) {
    series.entries = alike->second.entries;
    series.from_forecasts = alike->second.from_forecasts;
    return;
  }
  series.entries = std::make_shared<std::vector<Entry>>(entries_of(series, grid));
  if (plain) indexed_.emplace(std::move(key), series);
}

void SeriesIndexer::turn_to(int64_t member) {
  member_ = member;
  trusts_periods_ = true;
  indexed_.clear();
}

std::vector<int64_t> members_of(const Series& series) {
  std::set<int64_t> members;
  for (const auto& part : series.parts) {
    int64_t last = formats::kNoMember;
    for (const auto& record : *part.field->records) {
      if (std::exchange(last, record.member) != record.member) members.insert(record.member);
    }
  }
  members.erase(formats::kNoMember);
  return {members.begin(), members.end()};
}

std::optional<int64_t> SeriesIndexer::choose_member(const Series& series) const {
  const auto members = members_of(series);
  if (members.empty()) return std::nullopt;
  if (member_ && std::ranges::binary_search(members, *member_)) return member_;
  if (series.variable->kind == VariableKind::fixed || (!member_ && members.size() == 1))
    return *members.begin();
  fail("{} in {} has {} ensemble member{}, numbered {} to {}{}. Choose one with data.member.",
       series.name(), series.parts.front().field->file, members.size(),
       members.size() == 1 ? "" : "s", *members.begin(), *members.rbegin(),
       member_ ? fmt::format(", but not {}", *member_) : "");
}

std::vector<Entry> SeriesIndexer::entries_of(Series& series, const Grid& grid) const {
  const auto member = choose_member(series);
  const bool summed = series.accumulation > Hours(0);
  const bool fixed = series.variable->kind == VariableKind::fixed;
  std::vector<Entry> entries;
  for (int64_t part = 0; part < std::ssize(series.parts); ++part) {
    const auto records =
        summed ? stated_periods(series.parts[part]) : std::vector<formats::Record>();
    for (const auto& record : summed ? records : *series.parts[part].field->records) {
      if (record.member != formats::kNoMember && record.member != member) continue;
      if (record.valid == formats::kNoTime && !fixed && lookup_ != Lookup::as_stored) continue;
      entries.push_back({{record.start, record.valid},
                         summed ? record.since : record.valid,
                         part,
                         record.position});
    }
  }
  if (summed) settle_periods(entries, series, grid, trusts_periods_);

  if (lookup_ != Lookup::by_valid_time) {
    std::ranges::stable_sort(
        entries, {}, [](const Entry& entry) { return std::pair(entry.stamp, entry.since); });
    return entries;
  }
  // A forecast among the analyses must not pass for one of them.
  constexpr Hours kShortRange{24};
  const auto is_forecast = [&](const Entry& entry) {
    const auto lead = entry.stamp.valid - entry.stamp.start;
    const auto& field = *series.parts[entry.part].field;
    if (lead == Hours(0) || !is_over_interval(field, *series.variable)) return lead != Hours(0);
    return lead > kShortRange || forecast_files_.contains(field.file);
  };
  if (!fixed && !entries.empty()) {
    series.from_forecasts = std::ranges::all_of(entries, is_forecast);
    if (!series.from_forecasts) std::erase_if(entries, is_forecast);
  }
  keep_shortest_leads(entries);
  return entries;
}

}  // namespace australis::data

#include "data/series.h"

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "data/accumulation.h"

namespace australis::data {
namespace {

std::vector<Part> parts_of(const std::vector<MatchedField>& sources, const Variable& variable,
                           double level) {
  std::vector<std::pair<const MatchedField*, int64_t>> found;
  std::map<std::string_view, int> best_rank;  // By file.
  for (const auto& source : sources) {
    if (source.variable != &variable) continue;
    require_readable(*source.field);
    const auto& levels = source.field->levels;
    const auto held = std::ranges::find(levels, level);
    if (level != 0 && held == levels.end()) continue;
    found.emplace_back(&source, level == 0 ? 0 : held - levels.begin());
    int& least = best_rank.try_emplace(source.field->file, source.match_rank).first->second;
    least = std::min(least, source.match_rank);
  }
  std::vector<Part> parts;
  for (const auto& [source, index] : found) {
    if (source->match_rank == best_rank[source->field->file])
      parts.push_back({source->field, index, to_si(*source)});
  }
  return parts;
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

void require_readable(const formats::Field& field) {
  if (field.refusal.empty()) return;
  fail("Cannot use '{}' in {}: {}{}", field.name, field.file, field.refusal,
       field.refusal.ends_with('.') ? "" : ".");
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

SeriesBuilder::SeriesBuilder(Lookup lookup, std::optional<int64_t> member, Hours accumulation,
                             const std::vector<MatchedField>& all)
    : lookup_(lookup), member_(member), accumulation_(accumulation) {
  const auto looks_ahead = [](const formats::Record& record) {
    return record.start != record.valid;
  };
  for (const auto& [field, variable, in_metres, match_rank] : all) {
    const bool state = !variable->accumulates && variable->kind != VariableKind::fixed;
    if ((state || field->from_australis) && field->records &&
        !forecast_files_.contains(field->file) && std::ranges::any_of(*field->records, looks_ahead))
      forecast_files_.insert(field->file);
  }
}

Series SeriesBuilder::build(const std::vector<MatchedField>& sources, const Variable& variable,
                            double level) {
  Series series{&variable, level, parts_of(sources, variable, level)};
  if (variable.accumulates) series.accumulation = accumulation_;
  // Precipitation and static fields index their records in ways of their own.
  const bool plain = !variable.accumulates && variable.kind != VariableKind::fixed;
  std::vector<const void*> key;
  key.reserve(series.parts.size());
  for (const auto& part : series.parts) key.push_back(part.field->records.get());
  if (const auto alike = built_.find(key); plain && alike != built_.end()) {
    series.entries = alike->second.entries;
    series.from_forecasts = alike->second.from_forecasts;
    return series;
  }
  series.entries = std::make_shared<std::vector<Entry>>(entries_of(series));
  if (plain) built_.emplace(std::move(key), series);
  return series;
}

std::optional<int64_t> SeriesBuilder::choose_member(const Series& series) const {
  std::set<int64_t> members;
  for (const auto& part : series.parts) {
    for (const auto& record : *part.field->records) members.insert(record.member);
  }
  members.erase(formats::kNoMember);
  if (members.empty()) return std::nullopt;
  if (member_ && members.contains(*member_)) return member_;
  if (series.variable->kind == VariableKind::fixed || (!member_ && members.size() == 1))
    return *members.begin();
  fail("{} in {} has {} ensemble member{}, numbered {} to {}{}. Choose one with data.member.",
       series.name(), series.parts.front().field->file, members.size(),
       members.size() == 1 ? "" : "s", *members.begin(), *members.rbegin(),
       member_ ? fmt::format(", but not {}", *member_) : "");
}

std::vector<Entry> SeriesBuilder::entries_of(Series& series) const {
  const auto member = choose_member(series);
  const bool summed = series.accumulation > Hours(0);
  const bool fixed = series.variable->kind == VariableKind::fixed;
  std::vector<Entry> entries;
  for (int64_t part = 0; part < std::ssize(series.parts); ++part) {
    const formats::Field& field = *series.parts[part].field;
    const auto starts = summed ? accumulation_starts(field) : std::vector<Time>();
    for (size_t i = 0; i < field.records->size(); ++i) {
      const formats::Record& record = (*field.records)[i];
      const Time since = summed ? starts[i] : record.valid;
      if (record.member != formats::kNoMember && record.member != member) continue;
      if (since == formats::kNoTime && !fixed && lookup_ != Lookup::as_stored) continue;
      entries.push_back({{record.start, record.valid}, since, part, record.position});
    }
  }

  if (lookup_ != Lookup::by_valid_time) {
    std::ranges::stable_sort(
        entries, {}, [](const Entry& entry) { return std::pair(entry.stamp, entry.since); });
    return entries;
  }
  // A forecast among the analyses must not pass for one of them. But no analysis can measure a sum
  // over time, so its provider takes that from a short forecast, which comes without any state.
  constexpr Hours kShortRange{24};
  const auto is_forecast = [&](const Entry& entry) {
    const auto lead = entry.stamp.valid - entry.stamp.start;
    if (!summed || lead == Hours(0)) return lead != Hours(0);
    return lead > kShortRange || forecast_files_.contains(series.parts[entry.part].field->file);
  };
  if (!fixed && !entries.empty()) {
    series.from_forecasts = std::ranges::all_of(entries, is_forecast);
    if (!series.from_forecasts) std::erase_if(entries, is_forecast);
  }
  keep_shortest_leads(entries);
  return entries;
}

}  // namespace australis::data

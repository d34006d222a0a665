#include "data/series.h"

#include <algorithm>
#include <set>

#include "australis/core/error.h"
#include "data/accumulation.h"

namespace australis::data {
namespace {

std::vector<Part> parts_of(const std::vector<Source>& sources, const Variable& variable,
                           double level) {
  std::vector<std::pair<const Source*, int64_t>> found;
  std::map<std::string_view, int> least_doubt;  // By file.
  for (const auto& source : sources) {
    if (source.variable != &variable) continue;
    require_readable(*source.field);
    const auto& levels = source.field->levels;
    const auto held = std::ranges::find(levels, level);
    if (level != 0 && held == levels.end()) continue;
    found.emplace_back(&source, level == 0 ? 0 : held - levels.begin());
    int& least = least_doubt.try_emplace(source.field->file, source.doubt).first->second;
    least = std::min(least, source.doubt);
  }
  std::vector<Part> parts;
  for (const auto& [source, index] : found) {
    if (source->doubt == least_doubt[source->field->file])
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
  for (auto& entry : entries) entry.stamp.start = kNoTime;
}

}  // namespace

std::string to_string(const Stamp& stamp) {
  using australis::to_string;
  if (stamp.valid == kNoTime) return "every time";
  if (stamp.start == kNoTime) return to_string(stamp.valid);
  return fmt::format("{} in the forecast from {}", to_string(stamp.valid), to_string(stamp.start));
}

void require_readable(const Field& field) {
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

Series SeriesBuilder::build(const std::vector<Source>& sources, const Variable& variable,
                            double level) {
  Series series{&variable, level, parts_of(sources, variable, level)};
  if (variable.name == "tp") series.accumulation = accumulation_;
  // Precipitation and static fields index their records in ways of their own.
  const bool plain = variable.name != "tp" && variable.kind != VariableKind::fixed;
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
  members.erase(kNoMember);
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
    const Field& field = *series.parts[part].field;
    const auto starts = summed ? accumulation_starts(field) : std::vector<Time>();
    for (size_t i = 0; i < field.records->size(); ++i) {
      const Record& record = (*field.records)[i];
      const Time since = summed ? starts[i] : record.valid;
      if (record.member != kNoMember && record.member != member) continue;
      if (since == kNoTime && !fixed && lookup_ != Lookup::as_stored) continue;
      entries.push_back({{record.start, record.valid}, since, part, record.position});
    }
  }

  if (lookup_ != Lookup::by_valid_time) {
    std::ranges::stable_sort(
        entries, {}, [](const Entry& entry) { return std::pair(entry.stamp, entry.since); });
    return entries;
  }
  // A forecast file among the analyses must not pass for one of them.
  const auto is_forecast = [](const Entry& entry) {
    return entry.stamp.start != entry.stamp.valid;
  };
  if (!summed && !fixed && !entries.empty()) {
    series.from_forecasts = std::ranges::all_of(entries, is_forecast);
    if (!series.from_forecasts) std::erase_if(entries, is_forecast);
  }
  keep_shortest_leads(entries);
  return entries;
}

}  // namespace australis::data

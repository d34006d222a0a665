#include "stations/pairing.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <set>

#include "australis/core/error.h"
#include "australis/select/select.h"

namespace australis::stations {
namespace {

using Names = std::vector<std::string>;

bool come_from_thresholds(const Names& classes) {
  return classes.size() > 1 && classes.front().starts_with("up to ") &&
         classes.back().starts_with("over ");
}

// Whether a class of two says yes or no. Being over a threshold is a yes.
std::optional<bool> answer_of(const std::string& name) {
  constexpr std::string_view kNo[] = {"no", "n", "false", "f", "0"};
  constexpr std::string_view kYes[] = {"yes", "y", "true", "t", "1"};
  if (name.starts_with("up to ") || place_of(name, kNo) >= 0) return false;
  if (name.starts_with("over ") || place_of(name, kYes) >= 0) return true;
  return {};
}

// The place of each of the targets' classes among the source's, or -1.
std::vector<int64_t> find_places(const Names& own, const Names& theirs,
                                 const std::map<std::string, std::string>& given) {
  const auto are_answers = [](const Names& classes) {
    return classes.size() <= 2 && std::ranges::all_of(classes, [](const auto& name) {
             return answer_of(name).has_value();
           });
  };
  const bool in_order =
      come_from_thresholds(own) && come_from_thresholds(theirs) && own.size() == theirs.size();
  std::vector<int64_t> places;
  for (const auto& name : own) {
    const auto pair =
        std::ranges::find(given, folded(name), [](const auto& each) { return folded(each.first); });
    if (pair != given.end()) {
      places.push_back(place_of(pair->second, theirs));
    } else if (in_order) {
      places.push_back(std::ssize(places));
    } else if (are_answers(own) && are_answers(theirs)) {
      const auto same = std::ranges::find(theirs, answer_of(name), answer_of);
      places.push_back(same == theirs.end() ? -1 : same - theirs.begin());
    } else {
      places.push_back(place_of(name, theirs));
    }
  }
  return places;
}

struct Span {
  int64_t first = 0;
  int64_t end = 0;
};

Span rows_of(const Records& records, int64_t station) {
  const auto [first, end] = std::ranges::equal_range(records.stations, station);
  return {first - records.stations.begin(), end - records.stations.begin()};
}

// Evenly spaced pairs of rows, one of each station, that have the same day.
std::vector<std::pair<int64_t, int64_t>> shared_days(const Records& a, Span in_a, const Records& b,
                                                     Span in_b) {
  constexpr int64_t kMostDays = 256;
  const auto first_from = [](const Records& records, Span rows, Day day) {
    const auto days = records.days.begin();
    return std::lower_bound(days + rows.first, days + rows.end, day) - days;
  };
  const auto first = first_from(a, in_a, b.days[in_b.first]);
  const auto end = first_from(a, in_a, b.days[in_b.end - 1] + std::chrono::days(1));
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (auto row = first; row < end; row += 1 + (end - first) / kMostDays) {
    const auto other = first_from(b, in_b, a.days[row]);
    if (b.days[other] == a.days[row]) pairs.emplace_back(row, other);
  }
  return pairs;
}

// Two stations are one if their numbers nearly always agree. Zeros do not count, since dry days
// agree by chance.
bool agree(const std::vector<std::pair<const Column*, const Column*>>& columns,
           const std::vector<std::pair<int64_t, int64_t>>& days) {
  constexpr double kShareEqual = 0.9;
  constexpr size_t kFewestDistinct = 5;
  bool varied = false;
  for (const auto& [a, b] : columns) {
    std::vector<float> equal;
    int64_t compared = 0;
    for (const auto& [row, other] : days) {
      const float x = a->values[row];
      const float y = b->values[other];
      if (std::isnan(x + y) || (x == 0 && y == 0)) continue;
      ++compared;
      if (x == y) equal.push_back(x);
    }
    if (equal.size() < kShareEqual * compared) return false;
    varied = varied || std::set(equal.begin(), equal.end()).size() >= kFewestDistinct;
  }
  return varied;
}

}  // namespace

std::string source_name(const std::string& name, const TransferSource& source) {
  const auto place = std::ranges::find(source.columns, folded(name),
                                       [](const auto& pair) { return folded(pair.first); });
  return place == source.columns.end() ? name : place->second;
}

bool pair_classes(Records& records, const Names& source_classes, const TransferSource& source) {
  const auto& own = records.classes;
  const auto places = find_places(own, source_classes, source.classes);
  const std::set<int64_t> distinct(places.begin(), places.end());
  if (distinct.contains(-1) || distinct.size() < places.size()) {
    if (source.classes.empty() && own.size() > 1 && own.size() != source_classes.size()) {
      return false;
    }
    fail<ConfigError>(
        "The targets' classes {} do not pair one to one with the source's {}. Say which is which "
        "in stations.source.classes, as {{the targets' class: the source's}}.",
        own, source_classes);
  }
  auto classes = source_classes;
  for (size_t i = 0; i < own.size(); ++i) {
    auto& paired = classes[places[i]];
    if (folded(own[i]) == folded(paired)) continue;
    spdlog::info("The targets' class '{}' is the source's '{}'.", own[i], paired);
    paired = own[i];
  }
  for (auto& label : records.labels) label = label == select::kUnlabelled ? label : places[label];
  records.classes = classes;
  return true;
}

std::vector<bool> find_targets_in(const Records& source, const Records& targets,
                                  const std::vector<bool>& wanted, bool by_name) {
  std::vector<std::pair<const Column*, const Column*>> columns;
  for (const auto& column : source.columns) {
    const auto place = place_of(column.name, targets.columns, &Column::name);
    if (place >= 0 && column.words.empty()) columns.emplace_back(&column, &targets.columns[place]);
  }
  std::set<std::string> names;
  std::vector<Span> spans;
  for (int64_t target = 0; target < std::ssize(wanted); ++target) {
    if (!wanted[target]) continue;
    if (by_name) names.insert(folded(targets.station_names[target]));
    spans.push_back(rows_of(targets, target));
  }
  std::vector<bool> found;
  for (const auto& name : source.station_names) {
    const auto rows = rows_of(source, std::ssize(found));
    found.push_back(names.contains(folded(name)) || std::ranges::any_of(spans, [&](Span span) {
                      return agree(columns, shared_days(source, rows, targets, span));
                    }));
  }
  return found;
}

}  // namespace australis::stations

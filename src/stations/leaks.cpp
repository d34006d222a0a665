#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <ranges>
#include <set>

#include "australis/core/random.h"
#include "australis/select/select.h"
#include "stations/records.h"

namespace australis::stations {
namespace {

using at::Tensor;

constexpr int64_t kMostDays = 8192;
constexpr int64_t kFewestUntiedPairs = 30;
constexpr double kRestated = 0.99;
constexpr double kMerelyPersistent = 0.9;

// (days, columns)
Tensor values_at(const std::vector<Column>& all, const Tensor& rows) {
  std::vector<Tensor> columns;
  columns.reserve(all.size());
  for (const auto& column : all) {
    columns.push_back(at::tensor(column.values).index_select(0, rows));
  }
  return at::stack(columns, 1);
}

// Goodman and Kruskal's gamma between each column of `a` and each of `b`, without its sign. It
// leaves ties out, so it is 1 where one column is the other after a threshold.
Tensor association(const Tensor& a, const Tensor& b) {
  const auto order = [](const Tensor& x) { return x.diff(1, 0).nan_to_num(0).sign(); };
  const auto untied = order(a).abs().t().mm(order(b).abs());
  return order(a).t().mm(order(b)).abs() / untied.clamp_min(kFewestUntiedPairs);
}

// A measurement that merely predicts tomorrow very well is neither of these.
bool is_flag_or_copy(const Tensor& today, const Tensor& tomorrow) {
  const auto known = ~(today + tomorrow).isnan();
  const auto values = today.masked_select(known);
  const auto is_flag = ((values == values.min()) | (values == values.max())).all().item<bool>();
  const auto copied = (values == tomorrow.masked_select(known)).sum().item<double>();
  return is_flag || copied > kMerelyPersistent * values.size(0);
}

// At most kMostDays of the rows, as evenly spaced runs, so that the weather's persistence shows.
std::vector<int64_t> runs_of(const std::vector<int64_t>& rows) {
  constexpr size_t kRun = 64;
  const size_t stride = 1 + rows.size() / kMostDays;
  std::vector<int64_t> sample;
  for (size_t first = 0; first < rows.size(); first += stride * kRun) {
    sample.insert(sample.end(), rows.begin() + first,
                  rows.begin() + std::min(first + kRun, rows.size()));
  }
  return sample;
}

// For each class, how often the labels of the rows, in their order, enter or leave it.
std::vector<int64_t> count_changes(const Records& records, const std::vector<int64_t>& rows) {
  std::vector<int64_t> changes(records.classes.size());
  for (size_t i = 1; i < rows.size(); ++i) {
    if (records.labels[rows[i]] == records.labels[rows[i - 1]]) continue;
    ++changes[records.labels[rows[i]]];
    ++changes[records.labels[rows[i - 1]]];
  }
  return changes;
}

// Whether a column's value, `ahead` rows on, all but fixes some class. Sorting the days by such a
// column brings that class together, so the label changes far less often than it does in time.
bool fixes_label(const Records& records, const Column& column, const std::vector<int64_t>& labelled,
                 int64_t ahead) {
  constexpr int64_t kFewestChanges = 20;
  constexpr double kShareOfChangesLeft = 0.1;
  const auto value = [&](int64_t row) {
    return std::isnan(column.values[row + ahead]) ? INFINITY : column.values[row + ahead];
  };
  const auto sorts_out_a_class = [&](std::vector<int64_t> rows) {
    const auto in_time = count_changes(records, rows);
    std::vector<std::pair<float, int64_t>> keyed(rows.size());
    std::ranges::transform(rows, keyed.begin(),
                           [&](int64_t row) { return std::pair(value(row), row); });
    std::ranges::sort(keyed);
    std::ranges::copy(keyed | std::views::values, rows.begin());
    const auto by_value = count_changes(records, rows);
    for (size_t i = 0; i < in_time.size(); ++i) {
      if (in_time[i] >= kFewestChanges && by_value[i] <= kShareOfChangesLeft * in_time[i]) {
        return true;
      }
    }
    return false;
  };
  auto present = labelled;
  std::erase_if(present, [&](int64_t row) { return std::isinf(value(row)); });
  // The gaps may be what gives it away, as where the cells of dry days are left empty.
  return sorts_out_a_class(runs_of(present)) ||
         (present.size() < labelled.size() && sorts_out_a_class(runs_of(labelled)));
}

// Adds the features that restate tomorrow's value of a feature or of one of `others`.
void find_restated(const Records& records, const std::vector<Column>& others,
                   const std::vector<int64_t>& paired, std::set<std::string>& leaks) {
  const auto shuffle = at::randperm(std::ssize(paired), keyed_generator(0, "leaks"), at::kLong);
  const auto rows = at::tensor(paired).index_select(0, shuffle.slice(0, 0, kMostDays));
  const auto with_others = [&](const Tensor& days) {
    const auto features = values_at(records.columns, days);
    return others.empty() ? features : at::cat({features, values_at(others, days)}, 1);
  };
  const auto features = std::ssize(records.columns);
  const auto today = with_others(rows);
  const auto tomorrow = with_others(rows + 1);
  const auto with_tomorrow = association(today, tomorrow);
  // A column that hardly changes from day to day, such as the year, gives nothing away.
  const auto changes = with_tomorrow.diagonal() < kMerelyPersistent;
  const auto suspects = ((with_tomorrow > kRestated) & changes).slice(0, 0, features).nonzero();
  for (const auto& pair : suspects.unbind()) {
    const auto leak = pair[0].item<int64_t>();
    const auto origin = pair[1].item<int64_t>();
    if (is_flag_or_copy(today.select(1, leak), tomorrow.select(1, origin)) &&
        leaks.insert(records.columns[leak].name).second) {
      spdlog::warn("Leaving out the column {}, which gives away tomorrow's {}.",
                   records.columns[leak].name,
                   (origin < features ? records.columns[origin] : others[origin - features]).name);
    }
  }
}

}  // namespace

void drop_leaks(Records& records, std::vector<Column> unused, Day test_from) {
  std::vector<int64_t> paired;
  std::vector<int64_t> labelled;
  for (int64_t row = 0; row < records.size(); ++row) {
    if (records.days[row] + std::chrono::days(1) >= test_from) continue;
    if (records.has_tomorrow(row)) paired.push_back(row);
    if (records.labels[row] != select::kUnlabelled) labelled.push_back(row);
  }
  std::set<std::string> leaks;
  for (const auto& column : records.columns) {
    if (!fixes_label(records, column, labelled, 0)) continue;
    leaks.insert(column.name);
    spdlog::warn("Leaving out the column {}, which gives away the label.", column.name);
  }
  // Of the unused columns, only one that the label comes from is searched for. Another may hold
  // yesterday's values, and today's would then seem to look ahead.
  std::erase_if(labelled, [&](int64_t row) { return !records.has_tomorrow(row); });
  std::erase_if(unused,
                [&](const Column& each) { return !fixes_label(records, each, labelled, 1); });
  if (paired.size() > 1 && !records.columns.empty()) find_restated(records, unused, paired, leaks);
  std::erase_if(records.columns, [&](const Column& column) { return leaks.contains(column.name); });
}

}  // namespace australis::stations

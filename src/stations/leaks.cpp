#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <set>

#include "australis/core/random.h"
#include "stations/records.h"

namespace australis::stations {
namespace {

using at::Tensor;

constexpr int64_t kMostDays = 8192;
constexpr int64_t kFewestUntiedPairs = 30;
constexpr double kRestated = 0.99;
constexpr double kMerelyPersistent = 0.9;

// (days, columns)
Tensor values_at(const Records& records, const Tensor& rows) {
  std::vector<Tensor> columns;
  columns.reserve(records.columns.size());
  for (const auto& column : records.columns) {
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

}  // namespace

void drop_leaks(Records& records) {
  std::vector<int64_t> paired;
  for (int64_t row = 0; row < records.size(); ++row) {
    if (records.has_tomorrow(row)) paired.push_back(row);
  }
  if (paired.size() < 2 || records.columns.empty()) return;
  const auto shuffle = at::randperm(std::ssize(paired), keyed_generator(0, "leaks"), at::kLong);
  const auto rows = at::tensor(paired).index_select(0, shuffle.slice(0, 0, kMostDays));
  const auto today = values_at(records, rows);
  const auto tomorrow = values_at(records, rows + 1);
  const auto with_tomorrow = association(today, tomorrow);
  // A column that hardly changes from day to day, such as the year, gives nothing away.
  const auto changes = with_tomorrow.diagonal() < kMerelyPersistent;
  const auto suspects = ((with_tomorrow > kRestated) & changes).nonzero();

  std::set<std::string> leaks;
  for (const auto& pair : suspects.unbind()) {
    const auto leak = pair[0].item<int64_t>();
    const auto origin = pair[1].item<int64_t>();
    if (is_flag_or_copy(today.select(1, leak), tomorrow.select(1, origin)) &&
        leaks.insert(records.columns[leak].name).second) {
      spdlog::warn("Leaving out the column {}, which gives away tomorrow's {}.",
                   records.columns[leak].name, records.columns[origin].name);
    }
  }
  std::erase_if(records.columns, [&](const Column& column) { return leaks.contains(column.name); });
}

}  // namespace australis::stations

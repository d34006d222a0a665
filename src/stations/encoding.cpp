#include "stations/encoding.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "australis/core/error.h"

namespace australis::stations {
namespace {

using at::Tensor;
using Kind = ColumnCode::Kind;

constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kSkewed = 3;
constexpr double kLargestValue = 100;  // Standard deviations.
constexpr size_t kMostWords = 16;
constexpr int64_t kFewestUses = 5;
constexpr std::string_view kCompass[] = {"N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE",
                                         "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"};

Tensor to_tensor(std::span<const int64_t> rows) {
  return at::tensor(at::IntArrayRef(rows.data(), rows.size()), at::kLong);
}

std::optional<ColumnCode> code_numbers(const Column& column, std::span<const int64_t> rows) {
  auto values = at::tensor(column.values).index_select(0, to_tensor(rows));
  values = values.masked_select(~values.isnan()).to(at::kDouble);
  if (values.size(0) < 2 || values.min().equal(values.max())) return {};
  const auto skewness = ((values - values.mean()) / values.std()).pow(3).mean().item<double>();
  const bool skewed = skewness > kSkewed;
  if (skewed) values = values.asinh();
  return ColumnCode{column.name, skewed ? Kind::skewed_number : Kind::number,
                    values.mean().item<double>(), values.std().item<double>()};
}

std::optional<ColumnCode> code_words(const Column& column, std::span<const int64_t> rows) {
  std::vector<int64_t> uses(column.words.size());
  for (const auto row : rows) {
    if (!std::isnan(column.values[row])) ++uses[static_cast<size_t>(column.values[row])];
  }
  std::vector<size_t> common(uses.size());
  std::iota(common.begin(), common.end(), 0);
  std::erase_if(common, [&](size_t word) { return uses[word] < kFewestUses; });
  if (common.size() < 2) return {};
  // One other word, such as "calm", may stand among the directions.
  const auto directions = std::ranges::count_if(
      common, [&](size_t word) { return place_of(column.words[word], kCompass) >= 0; });
  if (directions >= 4 && directions + 1 >= std::ssize(common)) {
    return ColumnCode{column.name, Kind::compass};
  }
  std::ranges::stable_sort(common, std::greater(), [&](size_t word) { return uses[word]; });
  common.resize(std::min(common.size(), kMostWords));
  ColumnCode code{column.name, Kind::words};
  for (const auto word : common) code.words.push_back(column.words[word]);
  return code;
}

// (records, the code's width)
Tensor encode_column(const Column& column, const ColumnCode& code) {
  auto values = at::tensor(column.values);
  const auto present = ~values.isnan();
  if (present.any().item<bool>() && code.is_number() != column.words.empty()) {
    fail<ConfigError>(
        "The column {} holds numbers on one side of the transfer and words on the other. Mend "
        "stations.source.columns, or list the column in stations.ignore.",
        column.name);
  }
  if (code.is_number()) {
    if (code.kind == Kind::skewed_number) values = values.asinh();
    const auto scaled = (values - code.mean) / code.deviation;
    return at::stack({scaled.clamp(-kLargestValue, kLargestValue).nan_to_num(0), present}, 1);
  }
  const auto missing = std::ssize(column.words);
  const auto table = at::zeros({missing + 1, code.width()});
  auto rows = table.accessor<float, 2>();
  for (int64_t word = 0; word < missing; ++word) {
    rows[word][code.width() - 1] = 1;
    if (code.kind == Kind::words) {
      if (const auto at = place_of(column.words[word], code.words); at >= 0) rows[word][at] = 1;
    } else if (const auto point = place_of(column.words[word], kCompass); point >= 0) {
      rows[word][0] = std::sin(kTurn * point / std::size(kCompass));
      rows[word][1] = std::cos(kTurn * point / std::size(kCompass));
    }
  }
  return table.index_select(0, values.nan_to_num(missing).to(at::kLong));
}

}  // namespace

double time_of_year(Day day) {
  const double years = day.time_since_epoch().count() / 365.2425;
  return years - std::floor(years);
}

int64_t ColumnCode::width() const {
  return 1 + (is_number() ? 1 : kind == Kind::compass ? 2 : std::ssize(words));
}

int64_t feature_count(const Encoding& encoding) {
  return std::transform_reduce(encoding.begin(), encoding.end(), kSeasonFeatures, std::plus(),
                               std::mem_fn(&ColumnCode::width));
}

void extend_encoding(Encoding& encoding, const Records& records, std::span<const int64_t> rows) {
  for (const auto& column : records.columns) {
    if (place_of(column.name, encoding, &ColumnCode::name) >= 0) continue;
    const auto code = (column.words.empty() ? code_numbers : code_words)(column, rows);
    if (code) encoding.push_back(*code);
  }
}

Tensor encode_days(const Records& records, const Encoding& encoding) {
  std::vector<float> angles;
  angles.reserve(records.days.size());
  for (const Day day : records.days) angles.push_back(kTurn * time_of_year(day));
  std::vector<Tensor> parts{at::stack({at::tensor(angles).sin(), at::tensor(angles).cos()}, 1)};
  for (const auto& code : encoding) {
    const auto place = place_of(code.name, records.columns, &Column::name);
    parts.push_back(place < 0 ? at::zeros({records.size(), code.width()})
                              : encode_column(records.columns[place], code));
  }
  return at::cat(parts, 1);
}

Tensor number_places(const Encoding& encoding) {
  std::vector<int64_t> places;
  int64_t place = kSeasonFeatures;
  for (const auto& code : encoding) {
    if (code.is_number()) places.push_back(place);
    place += code.width();
  }
  return to_tensor(places);
}

Tensor presence_places(const Encoding& encoding) {
  std::vector<int64_t> places(kSeasonFeatures);
  std::iota(places.begin(), places.end(), 0);
  for (const auto& code : encoding) {
    places.insert(places.end(), code.width(), std::ssize(places) + code.width() - 1);
  }
  return to_tensor(places);
}

}  // namespace australis::stations

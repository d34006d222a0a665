#include "stations/cells.h"

#include <cmath>
#include <ctime>
#include <map>
#include <optional>
#include <unordered_map>

#include "australis/core/error.h"
#include "australis/core/number.h"
#include "australis/core/time.h"
#include "stations/names.h"

namespace australis::stations {
namespace {

namespace chrono = std::chrono;

// 999.9 is left out, being a pressure.
constexpr std::string_view kUsualMissing[] = {
    "",      "NA",  "N/A",     "NaN",  "null",    "-",       "--",
    "?",     ".",   "missing", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!",
    "#REF!", "-99", "-99.9",   "-999", "-999.9",  "-9999",   "9999.9"};

std::optional<float> parse_number(std::string text, bool decimal_comma) {
  if (decimal_comma) {
    if (text.find('.') != std::string::npos) return {};
    std::ranges::replace(text, ',', '.');
  }
  const auto rounded = static_cast<float>(australis::parse_number<double>(text).value_or(NAN));
  if (!std::isfinite(rounded)) return {};
  return rounded;
}

// Takes in "1,007.5" and "12 mm", so that such a column is refused and never read as words.
bool looks_like_number(std::string_view text) {
  const auto at = text.find_first_not_of("+-.,");
  return at <= 2 && text[at] >= '0' && text[at] <= '9' &&
         text.find_first_of(":-", at) >= text.find_first_of("eE", at);
}

std::optional<Day> parse_day(const std::string& text, const std::string& format) {
  if (format.empty()) {
    try {
      return chrono::floor<chrono::days>(parse_time(text));
    } catch (const ConfigError&) {
      return {};
    }
  }
  std::tm parts{};
  const char* end = strptime(text.c_str(), format.c_str(), &parts);
  const auto date = chrono::year(1900 + parts.tm_year) / (parts.tm_mon + 1) / parts.tm_mday;
  // %Y would take the 15 of 31/01/15 for a year.
  if (end == nullptr || *end != '\0' || !date.ok() || date.year() < chrono::year(1000)) return {};
  return date;
}

std::vector<int64_t> count_uses(const CsvColumn& column) {
  std::vector<int64_t> uses(column.texts.size());
  for (const auto cell : column.cells) ++uses[cell];
  return uses;
}

// `uses` is 0 for each text that stands for a missing value.
Column to_words(const CsvColumn& column, const std::vector<int64_t>& uses) {
  std::map<std::string, std::vector<size_t>> spellings;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] > 0) spellings[folded(column.texts[i])].push_back(i);
  }
  Column result{column.name};
  std::vector<float> codes(uses.size(), NAN);
  for (const auto& [key, texts] : spellings) {
    for (const auto i : texts) codes[i] = static_cast<float>(result.words.size());
    const auto usual = std::ranges::max(texts, {}, [&](size_t i) { return uses[i]; });
    result.words.push_back(column.texts[usual]);
  }
  for (const auto cell : column.cells) result.values.push_back(codes[cell]);
  return result;
}

}  // namespace

std::string to_string(Day day) { return australis::to_string(Time(day)).substr(0, 10); }

CellReader::CellReader(const std::filesystem::path& path, const Csv& csv,
                       std::vector<std::string> missing)
    : path_(path), csv_(csv) {
  missing.insert(missing.end(), std::begin(kUsualMissing), std::end(kUsualMissing));
  for (const auto& mark : missing) {
    missing_words_.push_back(folded(mark));
    if (const auto number = parse_number(mark, false)) missing_numbers_.push_back(*number);
  }
}

void CellReader::refuse(const CsvColumn& column, int64_t row, std::string_view expected,
                        std::string_view remedy) const {
  fail("{}, row {}, column {}: expected {}, but found {:?}. {}", path_.string(), csv_.lines[row],
       column.name, expected, column[row].substr(0, 100), remedy);
}

std::vector<Day> CellReader::days(const CsvColumn& column, const std::string& format) const {
  std::unordered_map<std::string_view, std::optional<Day>> known;
  std::vector<Day> days;
  for (int64_t row = 0; row < std::ssize(column.cells); ++row) {
    auto& day = known[column[row]];
    if (!day) day = parse_day(column[row], format);
    if (!day) {
      refuse(column, row, format.empty() ? "a date such as 2015-01-31" : "a date as in " + format,
             "Give the dates' form in stations.date_format, such as \"%d/%m/%Y\", or delete the "
             "row if it is no day's record.");
    }
    days.push_back(*day);
  }
  return days;
}

Column CellReader::names(const CsvColumn& column) const {
  for (int64_t row = 0; row < std::ssize(column.cells); ++row) {
    if (column[row].empty()) refuse(column, row, "a station's name", "Fill it in.");
  }
  return to_words(column, count_uses(column));
}

Column CellReader::values(const CsvColumn& column) const {
  auto uses = count_uses(column);
  int64_t majority = 0;
  int64_t commas_over_points = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    const auto& text = column.texts[i];
    if (std::ranges::count(missing_words_, folded(text)) > 0) uses[i] = 0;
    majority += looks_like_number(text) ? uses[i] : -uses[i];
    commas_over_points += uses[i] * (std::ranges::count(text, ',') - std::ranges::count(text, '.'));
  }
  if (majority < 0) return to_words(column, uses);

  const bool decimal_comma = csv_.delimiter != ',' && commas_over_points > 0;
  std::vector<std::optional<float>> numbers(uses.size(), NAN);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] > 0) numbers[i] = parse_number(column.texts[i], decimal_comma);
    if (std::ranges::count(missing_numbers_, numbers[i]) > 0) numbers[i] = NAN;
  }
  Column result{column.name};
  result.values.reserve(column.cells.size());
  for (int64_t row = 0; row < std::ssize(column.cells); ++row) {
    const auto& number = numbers[column.cells[row]];
    if (!number) {
      refuse(column, row, "a number, with no unit or thousands separator",
             "Mend it, list it in stations.missing, or list the column in stations.ignore.");
    }
    result.values.push_back(*number);
  }
  return result;
}

}  // namespace australis::stations

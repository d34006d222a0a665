#include "australis/core/time.h"

#include <regex>

#include "australis/core/error.h"
#include "australis/core/number.h"

namespace australis {
namespace {

namespace chrono = std::chrono;

struct ParsedTime {
  Time time;
  bool bare_date;
};

ParsedTime parse(std::string_view text) {
  static const std::regex form(
      R"(\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?))"
      R"((?:[Tt ]\s*(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.0+)?)?)?)?\s*(?:Z|z|UTC|\+00:?00)?\s*)");
  static const std::regex compact(
      R"(\s*((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)?(\d\d)?)?Z?\s*)");
  constexpr size_t kLongest = 64;  // std::regex recurses once a character.
  std::match_results<std::string_view::const_iterator> match;
  const auto fits = [&](const std::regex& spelling) {
    return std::regex_match(text.begin(), text.end(), match, spelling);
  };
  if (text.size() > kLongest || !(fits(form) || fits(compact))) {
    fail<ConfigError>(
        "Expected a UTC date with the year first, such as 2022-01-31 or 2022-01-31T18, but found "
        "'{}'.",
        text.substr(0, kLongest));
  }
  const auto number = [&](int group) { return parse_number<int>(match.str(group)).value_or(0); };
  const auto date = chrono::year(number(1)) / number(2) / number(3);
  if (!date.ok() || number(4) > 23 || number(5) > 59 || number(6) > 59) {
    fail<ConfigError>("'{}' is not in the calendar. Write year, month, day, and hours 0 to 23.",
                      text);
  }
  return {chrono::sys_days(date) + Hours(number(4)) + chrono::minutes(number(5)) +
              chrono::seconds(number(6)),
          !match[4].matched};
}

}  // namespace

Time parse_time(std::string_view text) { return parse(text).time; }

Period parse_period(std::string_view first, std::string_view last) {
  const auto end = parse(last);
  const Period period{parse_time(first), end.time + Hours(end.bare_date ? 23 : 0)};
  if (period.last < period.first) {
    fail<ConfigError>("The period from {} to {} ends before it begins. Swap the two.", first, last);
  }
  return period;
}

std::string to_string(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  auto text = fmt::format("{:04}-{:02}-{:02}T{:02}", static_cast<int>(date.year()),
                          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                          clock.hours().count());
  if (time != chrono::floor<Hours>(time)) {
    text += fmt::format(":{:02}:{:02}", clock.minutes().count(), clock.seconds().count());
  }
  return text;
}

std::string to_string(const Period& period) {
  return to_string(period.first) + " to " + to_string(period.last);
}

}  // namespace australis

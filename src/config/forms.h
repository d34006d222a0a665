#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>

#include "australis/core/grid.h"
#include "australis/core/time.h"
#include "config/value.h"

namespace australis::config {

/// How a key's value is read and checked, and written back as one line of YAML. `read` refuses
/// through the Value, or throws any ConfigError.
template <typename T>
struct Form {
  std::function<T(const Value&)> read;
  std::function<std::string(const T&)> write;
};

namespace form {

inline constexpr int64_t kLargestCount = std::numeric_limits<int32_t>::max();
inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

Form<bool> flag();
/// Both ends are allowed.
Form<int64_t> integer(int64_t low, int64_t high = kLargestCount);
Form<double> number(double low = -kUnbounded, double high = kUnbounded);
Form<double> positive(double high = kUnbounded);
Form<std::string> text();
Form<std::string> one_of(std::vector<std::string> words);

/// An absolute path, or one of `words` as it stands.
Form<std::filesystem::path> path(std::vector<std::string> words = {});
/// As `path`, for a glob pattern or a URL.
Form<std::string> pattern();

Form<Time> time();
/// [first, last], or one date.
Form<Period> period();
/// {north, south, west, east}, or a region's name.
Form<Box> region();

/// A value, or a `word` that stands for having none.
template <typename T>
Form<std::optional<T>> or_word(const Form<T>& form, const std::string& word) {
  return {[=](const Value& value) {
            return value.is(word) ? std::nullopt : std::optional(form.read(value));
          },
          [=](const std::optional<T>& value) { return value ? form.write(*value) : word; }};
}

/// A word for each value of an enumeration.
template <typename T>
Form<T> choice(const std::vector<std::pair<std::string, T>>& choices) {
  using Choice = std::pair<std::string, T>;
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& [word, value] : choices) words.push_back(word);
  return {[choices, word = one_of(words)](const Value& value) {
            return std::ranges::find(choices, word.read(value), &Choice::first)->second;
          },
          [choices](const T& value) {
            return std::ranges::find(choices, value, &Choice::second)->first;
          }};
}

/// A list of at least `fewest` items. A lone item needs no brackets.
template <typename T>
Form<std::vector<T>> list_of(const Form<T>& item, size_t fewest = 1) {
  return {[item, fewest](const Value& value) {
            if (value.kind != Value::Kind::list) return std::vector<T>{item.read(value)};
            if (value.items.size() < fewest) {
              value.expected(fmt::format("a list of at least {}", fewest));
            }
            std::vector<T> list;
            list.reserve(value.items.size());
            for (const auto& each : value.items) list.push_back(item.read(each));
            return list;
          },
          [item](const std::vector<T>& list) {
            std::vector<std::string> texts(list.size());
            std::ranges::transform(list, texts.begin(), item.write);
            return fmt::format("[{}]", fmt::join(texts, ", "));
          }};
}

/// A map whose keys the user chooses. `name` reads each of them.
template <typename T>
Form<std::map<std::string, T>> map_of(const Form<T>& item, const Form<std::string>& name = text()) {
  return {[item, name](const Value& value) {
            if (value.kind != Value::Kind::map) value.expected("a map, as in {name: value}");
            std::map<std::string, T> map;
            for (const auto& each : value.items) {
              const auto key = name.read({.kind = Value::Kind::scalar,
                                          .text = each.key,
                                          .name = value.name,
                                          .source = each.source,
                                          .line = each.line});
              if (!map.emplace(key, item.read(each)).second) each.refuse("it is given twice.");
            }
            return map;
          },
          [item](const std::map<std::string, T>& map) {
            std::vector<std::string> texts;
            texts.reserve(map.size());
            for (const auto& [key, each] : map) {
              texts.push_back(to_yaml(key) + ": " + item.write(each));
            }
            return fmt::format("{{{}}}", fmt::join(texts, ", "));
          }};
}

/// The catalogue's name of a variable, given as that or as its name in our files (`2t` or `t2m`).
Form<std::string> variable_name();

}  // namespace form
}  // namespace australis::config

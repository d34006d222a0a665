#include "config/keys.h"

#include <cctype>
#include <numeric>

namespace australis::config {
namespace {

constexpr size_t kMostDottedEntries = 1000;  // Each is compared with all before it.

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from.substr(0, 100)) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (std::tolower(letter) == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

bool is_inside(std::string_view name, std::string_view section) {
  return name.size() > section.size() && name.starts_with(section) && name[section.size()] == '.';
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// Sets one entry within a key's value, as `data.region.north=-20` does.
void put(Value& map, std::string_view path, const Value& value, bool overriding) {
  if (map.kind != Value::Kind::map) {
    if (!overriding && map.kind != Value::Kind::null) value.refuse("it is given twice.");
    map = {.kind = Value::Kind::map, .name = map.name, .source = value.source, .line = value.line};
  }
  if (map.items.size() >= kMostDottedEntries) {
    value.refuse(fmt::format("the limit is {} dotted entries. Write a map.", kMostDottedEntries));
  }
  for (auto& item : map.items) {
    if (is_inside(path, item.key)) {
      return put(item, path.substr(item.key.size() + 1), value, overriding);
    }
  }
  const auto replaced = std::erase_if(map.items, [&](auto& item) { return item.key == path; });
  if (replaced > 0 && !overriding) value.refuse("it is given twice.");
  if (value.kind != Value::Kind::null) map.items.emplace_back(value).key = path;
}

void read_key(const Key& key) {
  try {
    key.read(*key.given);
  } catch (const LocatedError&) {
    throw;
  } catch (const ConfigError& error) {
    key.given->refuse(error.what());
  }
}

}  // namespace

std::string nearest(std::string_view name, std::span<const std::string> names) {
  return std::ranges::min(names, {}, [&](const auto& known) { return edit_distance(name, known); });
}

Key* Keys::find(std::string_view name) {
  const auto found = std::ranges::find(keys_, name, &Key::name);
  return found == keys_.end() ? nullptr : &*found;
}

bool Keys::is_section(std::string_view name) const {
  return std::ranges::any_of(keys_, [&](const Key& key) { return is_inside(key.name, name); });
}

void Keys::take(const Value& map) {
  if (map.kind != Value::Kind::map) map.expected("keys with values, as in `name: value`");
  for (const auto& item : map.items) assign(item.key, item, false);
}

void Keys::override_with(const Value& value) { assign(value.name, value, true); }

void Keys::assign(const std::string& name, const Value& value, bool overriding) {
  const auto clear = [&](Key& key) {
    if (key.given && !overriding) {
      value.refuse(
          fmt::format("{} is also given on line {}. Keep one.", key.name, key.given->line));
    }
    key.given.reset();
  };
  if (is_section(name) && value.kind == Value::Kind::map) {
    for (const auto& item : value.items) assign(name + "." + item.key, item, overriding);
    return;
  }
  Key* const key = find(name);
  if (key != nullptr || is_section(name)) {
    if (key == nullptr && value.kind != Value::Kind::null) {
      value.expected("a section of keys, each as `name: value` on an indented line");
    }
    // A key can also be a section: `lora: none` and `lora.rank` exclude each other.
    for (auto& other : keys_) {
      if (other.name == name || is_inside(other.name, name) || is_inside(name, other.name)) {
        clear(other);
      }
    }
    if (value.kind != Value::Kind::null) key->given = value;
    return;
  }
  for (auto& holder : keys_) {
    if (!is_inside(name, holder.name) || is_section(holder.name)) continue;
    if (!holder.given) holder.given = Value{.name = holder.name};
    put(*holder.given, std::string_view(name).substr(holder.name.size() + 1), value, overriding);
    return;
  }
  refuse_unknown(name, value);
}

void Keys::refuse_unknown(const std::string& name, const Value& value) const {
  std::vector<std::string> names;
  std::vector<std::string> misplaced;
  for (const auto& key : keys_) {
    names.push_back(key.name);
    if (const auto dot = key.name.rfind('.'); dot != std::string::npos) {
      names.push_back(key.name.substr(0, dot));
    }
    if (last_part(key.name) == last_part(name)) misplaced.push_back(key.name);
  }
  auto suggestion = nearest(name, names);
  if (!misplaced.empty() && edit_distance(name, suggestion) > 2) {
    suggestion = nearest(name, misplaced);
  }
  // Inside brackets, YAML reads -37,75 as -37 followed by a key named 75.
  const bool digits = std::ranges::all_of(value.key, [](char c) { return '0' <= c && c <= '9'; });
  if (digits && !value.key.empty() && value.kind == Value::Kind::null) {
    value.refuse("unknown key. Write numbers with a decimal point, not a comma.");
  }
  const bool unspaced = value.key.find_first_of(":=") != std::string::npos;
  value.refuse(fmt::format("unknown key. The nearest known key is {}.{}", suggestion,
                           unspaced ? " A colon and a space must follow a key." : ""));
}

void Keys::read(std::string_view name) {
  if (const Key* key = find(name); key->given) read_key(*key);
}

void Keys::read() {
  std::vector<std::string> faults;
  for (const auto& key : keys_) {
    try {
      if (key.given) read_key(key);
    } catch (const LocatedError& error) {
      faults.emplace_back(error.what());
    }
  }
  if (!faults.empty()) fail<LocatedError>("{}", fmt::join(faults, "\n"));
}

void read_record(Keys& keys, const Value& map) {
  std::vector<std::string_view> names;
  for (const auto& key : keys.all()) names.push_back(key.name);
  if (map.kind != Value::Kind::map) map.expected(fmt::format("{{{}}}", fmt::join(names, ", ")));
  keys.take(map);
  for (const auto& key : keys.all()) {
    if (key.required && !key.given) map.refuse(fmt::format("{} is missing. Add it.", key.name));
  }
  keys.read();
}

std::string write_record(const Keys& keys) {
  std::vector<std::string> entries;
  for (const auto& key : keys.all()) {
    if (const auto text = key.write(); text != "null") entries.push_back(key.name + ": " + text);
  }
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

}  // namespace australis::config

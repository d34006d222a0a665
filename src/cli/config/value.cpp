#include "cli/config/value.h"

#include <strings.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <map>

namespace australis::cli {
namespace {

constexpr size_t kLongestQuote = 80;

struct Lookalike {
  std::string_view characters;
  std::string_view advice;
};

// What word processors and web pages put in place of the characters that YAML gives meaning to.
constexpr std::array kLookalikes{
    Lookalike{"\u00a0", "a no-break space: retype it as an ordinary space"},
    Lookalike{"\u200b", "an invisible zero-width space: retype the line"},
    Lookalike{"\u201c", "curly quotes: retype them as straight ones"},
    Lookalike{"\u2018", "curly quotes: retype them as straight ones"},
    Lookalike{"\u2212", "a typographic minus: retype it as a hyphen"},
    Lookalike{"\u2013", "a dash: retype it as a hyphen"},
};

std::string_view line_of(std::string_view text, int line) {
  for (int passed = 1; passed < line; ++passed) {
    const auto end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, std::min(text.find('\n'), text.find(" #")));
}

// The likely cause of a fault on this line, where the eye would miss it.
std::string hidden_cause(std::string_view line) {
  for (const auto& [characters, advice] : kLookalikes) {
    if (line.find(characters) != std::string_view::npos) {
      return fmt::format(" The line holds {}.", advice);
    }
  }
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return " The line is indented with a tab: YAML takes only spaces.";
  }
  return {};
}

std::string syntax_advice(const YAML::Exception& error, std::string_view line) {
  if (error.msg.find("escape") != std::string::npos || error.msg.find("hex") != std::string::npos) {
    return " Write paths with /, not with a backslash.";
  }
  if (line.find('*') != std::string_view::npos) return " Quote a pattern that begins with *.";
  return " Check the indentation, quotes and brackets on this line and the one above.";
}

class Converter {
 public:
  explicit Converter(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  Value convert(const YAML::Node& node, const std::string& name, int line, int depth) {
    Value value{.name = name, .source = source_, .line = line};
    if (node.IsScalar()) value.text = node.Scalar();
    count(value, depth);
    if (node.IsScalar()) {
      value.kind = Value::Kind::scalar;
      if (node.Tag() == "?") refuse_lookalike_edges(value);
    } else if (node.IsSequence()) {
      value.kind = Value::Kind::list;
      for (const auto& item : node) {
        value.items.push_back(convert(item, name, item.Mark().line + 1, depth + 1));
      }
    } else if (node.IsMap()) {
      value.kind = Value::Kind::map;
      convert_entries(node, value, depth);
    }
    return value;
  }

 private:
  void count(Value& value, int depth) {
    bytes_ += value.text.size() + value.name.size();
    const bool too_deep = depth > kMaxConfigDepth;
    if (!too_deep && ++values_ <= kMaxConfigValues && bytes_ <= kMaxExpandedBytes) return;
    value.name.clear();
    if (too_deep) value.refuse(fmt::format("the limit on nesting is {} levels.", kMaxConfigDepth));
    value.refuse(fmt::format("the limit is {} values and {} MiB, with every alias expanded.",
                             kMaxConfigValues, kMaxExpandedBytes >> 20));
  }

  // Unquoted, these would become part of a name or a path without anyone seeing them.
  static void refuse_lookalike_edges(const Value& value) {
    for (const auto& lookalike : kLookalikes) {
      if (value.text.starts_with(lookalike.characters) ||
          value.text.ends_with(lookalike.characters)) {
        value.expected("plain text");
      }
    }
  }

  void convert_entries(const YAML::Node& node, Value& map, int depth) {
    std::map<std::string, int> lines;
    std::vector<Value> inherited;
    for (const auto& entry : node) {
      const auto key = entry.first.IsScalar() ? entry.first.Scalar() : std::string();
      const bool merge = key == "<<";
      const auto name = merge ? map.name : map.name.empty() ? key : map.name + "." + key;
      auto item = convert(entry.second, name, entry.first.Mark().line + 1, depth + 1);
      item.key = key;
      if (key.empty()) item.refuse("expected a name before the colon.");
      if (const auto [first, is_new] = lines.emplace(key, item.line); !is_new) {
        item.refuse(fmt::format("duplicate key, first given on line {}. Keep one.", first->second));
      }
      if (!merge) {
        map.items.push_back(std::move(item));
      } else if (item.kind == Value::Kind::map) {
        inherited = std::move(item.items);
      } else {
        item.expected("the alias of one map after <<");
      }
    }
    for (auto& item : inherited) {
      if (!lines.contains(item.key)) map.items.push_back(std::move(item));
    }
  }

  std::shared_ptr<const Source> source_;
  size_t values_ = 0;
  size_t bytes_ = 0;
};

std::vector<YAML::Node> load_documents(Value& whole) {
  const auto& text = whole.source->text;
  if (text.size() > kMaxConfigBytes) {
    whole.refuse(fmt::format("expected YAML within the limit of {} MiB.", kMaxConfigBytes >> 20));
  }
  try {
    return YAML::LoadAll(text);
  } catch (const YAML::DeepRecursion&) {
    whole.refuse(fmt::format("the limit on nesting is {} levels.", kMaxConfigDepth));
  } catch (const YAML::Exception& error) {
    whole.line = error.mark.line + 1;
    whole.refuse(fmt::format("not valid YAML ({}).{}", error.msg.substr(0, kLongestQuote),
                             syntax_advice(error, line_of(text, whole.line))));
  }
}

}  // namespace

const Value* Value::find(std::string_view entry) const {
  const auto found = std::ranges::find(items, entry, &Value::key);
  return found == items.end() ? nullptr : &*found;
}

bool Value::is(std::string_view word) const {
  return kind == Kind::scalar && text.size() == word.size() &&
         strncasecmp(text.data(), word.data(), word.size()) == 0;
}

std::string Value::place() const {
  if (!source->is_file || line <= 0) return source->name;
  return fmt::format("{}, line {}", source->name, line);
}

void Value::refuse(std::string_view problem) const {
  fail<LocatedError>("{}: {}{}{}{}", place(), name.substr(0, kLongestQuote),
                     name.empty() ? "" : ": ", problem,
                     line > 0 ? hidden_cause(line_of(source->text, line)) : "");
}

void Value::expected(std::string_view what) const {
  const auto found = kind == Kind::null     ? "nothing"
                     : kind == Kind::scalar ? fmt::format("'{}'", text.substr(0, kLongestQuote))
                     : kind == Kind::list   ? fmt::format("a list of {}", items.size())
                                            : "a map";
  refuse(fmt::format("expected {}, but found {}.", what, found));
}

Value parse_yaml(Source source, const std::string& name) {
  Value whole{.name = name, .source = std::make_shared<Source>(std::move(source))};
  auto documents = load_documents(whole);
  Converter converter(whole.source);
  for (const auto& document : documents) {
    if (document.IsNull()) continue;
    auto value = converter.convert(document, name, document.Mark().line + 1, 0);
    if (whole.kind != Value::Kind::null) {
      value.refuse("expected one YAML document, but a second begins here. Remove the ---.");
    }
    whole = std::move(value);
  }
  return whole;
}

}  // namespace australis::cli

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "australis/config/config.h"
#include "config/syntax.h"

namespace australis::config {

inline constexpr size_t kMaxConfigBytes = 1 << 20;
/// These two count every use of a YAML alias anew.
inline constexpr size_t kMaxConfigValues = 100'000;
inline constexpr size_t kMaxExpandedBytes = 16 << 20;
inline constexpr int kMaxConfigDepth = 32;

/// A ConfigError whose message already says where the fault is.
class LocatedError : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// A YAML value that knows where it was written.
struct Value {
  using Kind = SyntaxNode::Kind;

  Kind kind = Kind::null;
  std::string text;          ///< Of a scalar.
  std::vector<Value> items;  ///< Of a list or a map.
  std::string key;           ///< Its name in the map that holds it.
  std::string name;          ///< In full: `train.period`.
  std::shared_ptr<const ConfigText> source;
  int line = 0;  ///< From 1.

  /// The entry of a map, or null.
  const Value* find(std::string_view entry) const;
  /// Whether this is the scalar `word`, in any letter case.
  bool is(std::string_view word) const;

  /// "run.yaml, line 12".
  std::string place() const;
  /// Throws LocatedError: "run.yaml, line 12: train.epochs: <problem>".
  [[noreturn]] void refuse(std::string_view problem) const;
  /// Refuses with "expected <what>, but found <this value>."
  [[noreturn]] void expected(std::string_view what) const;
};

/// Parses YAML within the limits above. `name` is the key that the whole text is the value of.
Value parse_yaml(ConfigText source, const std::string& name = {});
/// As parse_yaml, but text that does not begin with a bracket, a brace or a quote is taken as
/// typed.
Value parse_override(ConfigText source, const std::string& name);

}  // namespace australis::config

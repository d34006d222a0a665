#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace australis::config {

/// YAML as it was written. An alias is a second pointer to its node, so nothing has grown yet.
struct SyntaxNode {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  int line = 0;  ///< From 1.
  std::string text;
  bool quoted = false;
  std::vector<const SyntaxNode*> children;  ///< A map's keys and values alternate.
};

/// The documents of a text. Throws YAML::Exception.
class Syntax {
 public:
  explicit Syntax(const std::string& text);
  Syntax(const Syntax&) = delete;
  Syntax& operator=(const Syntax&) = delete;

  const std::vector<const SyntaxNode*>& documents() const { return root_.children; }

 private:
  SyntaxNode root_;
  std::deque<SyntaxNode> nodes_;
};

/// A sentence on the likely cause of a fault in `line`, where the eye would miss it; or nothing.
std::string hidden_cause(std::string_view line);

/// Whether a lookalike of a space, quote or hyphen begins or ends the text.
bool has_lookalike_edge(std::string_view text);

}  // namespace australis::config

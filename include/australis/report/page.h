#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace australis::report {

/// Panels wrap to the screen's width, and are saved as one SVG file with title and caption.
struct Figure {
  std::string title;
  std::string caption;
  std::vector<std::string> panels;  ///< SVG, such as to_svg gives.
  bool folded = false;              ///< Shown only when the reader opens it.
  std::string legend;               ///< SVG that serves every panel, if any.
};

/// One self-contained HTML page. Every argument but a figure's panels is plain text.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void warning(std::string_view text);
  /// An empty `header` makes the first cell of each row its heading.
  void table(const std::vector<std::string>& header,
             const std::vector<std::vector<std::string>>& rows);
  void figure(const Figure& figure);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace australis::report

#include "australis/io/csv.h"

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "australis/io/fault.h"

namespace australis::io {
namespace {

// Takes a cell's quoted part off the front of `text`, and returns what was between the quotes.
std::string take_quoted(std::string_view& text) {
  std::string cell;
  for (;; cell += '"') {  // Two quotes in a row stand for one.
    const auto close = text.find('"', 1);
    if (close == std::string_view::npos) fail<Fault>("a quote is never closed");
    cell += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (!text.starts_with('"')) return cell;
  }
}

std::string_view take_plain(std::string_view& text, char delimiter) {
  const auto end = std::ranges::find_if(
      text, [&](char letter) { return letter == delimiter || letter == '\n' || letter == '\r'; });
  const std::string_view cell(text.begin(), end);
  text.remove_prefix(cell.size());
  return cell;
}

}  // namespace

void split_csv(std::string_view text, char delimiter,
               const std::function<void(const CsvRow&)>& receive) {
  std::vector<std::string_view> cells;
  std::deque<std::string> unquoted;
  while (!text.empty()) {
    const auto row = text;
    cells.clear();
    unquoted.clear();
    for (;; text.remove_prefix(1)) {
      if (text.starts_with('"')) {
        auto& cell = unquoted.emplace_back(take_quoted(text));
        cells.emplace_back(cell += take_plain(text, delimiter));
      } else {
        cells.push_back(take_plain(text, delimiter));
      }
      if (!text.starts_with(delimiter)) break;
    }
    receive({cells, row.substr(0, row.size() - text.size())});
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
}

}  // namespace australis::io

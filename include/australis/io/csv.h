#pragma once

#include <functional>
#include <span>
#include <string_view>

namespace australis::io {

struct CsvRow {
  std::span<const std::string_view> cells;  ///< Without their quotes.
  std::string_view text;                    ///< As it was written, without its line end.
};

/// Splits text by RFC 4180, with any delimiter and any line ends. A row is good only during the
/// call that gives it. Throws Fault, after the rows before it, for a quote that is never closed.
void split_csv(std::string_view text, char delimiter,
               const std::function<void(const CsvRow&)>& receive);

}  // namespace australis::io

#include "australis/io/csv.h"
#include "australis/io/files.h"
#include "australis/io/patterns.h"
#include "support/support.h"

namespace australis::io {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using ::testing::ElementsAre;

Rows split(std::string_view text, char delimiter = ',') {
  Rows rows;
  split_csv(text, delimiter,
            [&](const CsvRow& row) { rows.emplace_back(row.cells.begin(), row.cells.end()); });
  return rows;
}

TEST(Csv, SplitsQuotesEmptyCellsAndEveryLineEnd) {
  EXPECT_EQ(split("a,\"b,\"\"c\"\"\r\nd\",\r\n\r5'3\",\"\"\nlast"),
            (Rows{{"a", "b,\"c\"\r\nd", ""}, {""}, {"5'3\"", ""}, {"last"}}));
  EXPECT_EQ(split("1,5;2\n", ';'), (Rows{{"1,5", "2"}}));
  EXPECT_EQ(split(""), Rows());
  EXPECT_THAT([] { split("a\n\"b,c\nd"); }, testing::FailsWith("never closed"));
}

TEST(Patterns, AFolderMayHoldAnyOfTheirCharacters) {
  const testing::TemporaryFolder folder;
  const auto odd = folder / R"(a{b,c} [d]*?\e)";
  for (const auto* name : {"1.nc", "2.nc", "3.nc"}) write_text(odd / name, "");
  EXPECT_THAT(matching_paths(escape_for_glob(odd) + "/{1,3}.n?"),
              ElementsAre(odd / "1.nc", odd / "3.nc"));
}

TEST(Files, MovingAsideNeverReplacesAnything) {
  const testing::TemporaryFolder folder;
  for (const auto* text : {"first", "second"}) {
    write_text(folder / "a.csv", text);
    move_aside(folder / "a.csv", folder / "kept");
  }
  EXPECT_EQ(read_text(folder / "kept/a.csv") + read_text(folder / "kept/a-2.csv"), "firstsecond");
}

}  // namespace
}  // namespace australis::io

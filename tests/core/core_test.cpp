#include <ATen/ATen.h>

#include "australis/core/grid.h"
#include "australis/core/layout.h"
#include "australis/core/random.h"
#include "australis/core/time.h"
#include "australis/core/variables.h"
#include "australis/io/files.h"
#include "support/support.h"

namespace australis {
namespace {

namespace fs = std::filesystem;
using testing::FailsWith;

TEST(Time, ReadsYearFirstSpellingsAlike) {
  for (const auto* text :
       {"2022-03-01T06", "2022/3/1 6:00", "2022-03-01T06:00:00Z", "2022030106"}) {
    EXPECT_EQ(parse_time(text).time_since_epoch().count(), 1646114400) << text;
  }
  EXPECT_EQ(to_string(parse_time("1950-01-01T18")), "1950-01-01T18");
}

TEST(Time, RefusesAmbiguousAndImpossibleDates) {
  EXPECT_THAT([] { parse_time("01/02/2022"); }, FailsWith("year first", "01/02/2022"));
  EXPECT_THAT([] { parse_time("2022-01-01T06:00+02:00"); }, FailsWith("UTC"));
  EXPECT_THAT([] { parse_time("2022-02-30"); }, FailsWith("calendar"));
  EXPECT_THAT([] { parse_time("20102011"); }, FailsWith("calendar"));
  EXPECT_THAT([] { parse_period("2022-02-01", "2022-01-01"); }, FailsWith("ends before"));
}

TEST(Period, RunsABareEndDateToItsLastHour) {
  EXPECT_EQ(to_string(parse_period("2022-01-01", "2022-01-02").last), "2022-01-02T23");
  EXPECT_EQ(to_string(parse_period("2022-01-01", "2022-01-02T00").last), "2022-01-02T00");
}

TEST(Grid, CoversABoxAcrossGreenwich) {
  const auto grid = Grid::regular({.north = 11, .south = 4, .west = 356, .east = 2}, 0.25);
  EXPECT_EQ(grid.box(), (Box{11, 4, -4, 2}));
  EXPECT_EQ(grid.crop({4, 16, 2, 3}).box(), (Box{10, 9.75, 0, 0.5}));
}

TEST(Layout, OrdersChannelsByVariableThenLevel) {
  const Layout layout{.surface = {"msl"}, .upper_air = {"t", "q"}, .levels = {850, 500}};
  EXPECT_EQ(layout.channels(),
            (std::vector<Channel>{{"msl", 0}, {"t", 850}, {"t", 500}, {"q", 850}, {"q", 500}}));
  EXPECT_THAT([] { Layout{.levels = {975}}.validate(); }, FailsWith("975"));
  EXPECT_THAT([] { Layout{.surface = {"t"}}.validate(); }, FailsWith("surface"));
}

TEST(Variables, BoundsHoldTheClimateButNotDecametres) {
  for (const auto& [name, level] : Layout{}.channels()) {
    const auto [location, scale] = variable(name).statistics_at(level);
    EXPECT_LT(variable(name).bounds_at(level).low, location - 2 * scale) << name << level;
    EXPECT_GT(variable(name).bounds_at(level).high, location + 3 * scale) << name << level;
  }
  EXPECT_GT(variable("z").bounds_at(500).low, 5500);
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const testing::TemporaryFolder folder;
  io::write_text(folder / "a.txt", "old");
  const auto broken = [](const fs::path& temporary) {
    io::write_text(temporary, "half");
    fail("power cut");
  };
  EXPECT_THAT([&] { io::write_atomically(folder / "a.txt", broken); }, FailsWith("power cut"));
  EXPECT_EQ(io::read_text(folder / "a.txt"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, AFolderIsReplacedWhole) {
  const testing::TemporaryFolder folder;
  for (const auto* name : {"first", "second"}) {
    io::write_atomically(folder / "out",
                         [&](const fs::path& path) { io::write_text(path / name, name); });
  }
  EXPECT_EQ(io::read_text(folder / "out/second"), "second");
  EXPECT_FALSE(fs::exists(folder / "out/first"));
}

TEST(Random, DrawsDependOnTheWholeKey) {
  const auto draw = [](uint64_t seed, const char* purpose, uint64_t index) {
    return at::rand({1}, keyed_generator(seed, purpose, index)).item<float>();
  };
  EXPECT_EQ(draw(1, "a", 2), draw(1, "a", 2));
  EXPECT_EQ((std::set{draw(1, "a", 2), draw(2, "a", 2), draw(1, "b", 2), draw(1, "a", 3)}).size(),
            4);
}

}  // namespace
}  // namespace australis

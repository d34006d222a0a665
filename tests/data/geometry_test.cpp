#include "data/geometry.h"

#include "australis/data/regions.h"
#include "support/support.h"

namespace australis::data {
namespace {

using australis::testing::FailsWith;

TEST(Geometry, GrowsWhereTheDataAllowsAndElseTrims) {
  const auto available = Grid::regular({70, 55, 5, 20}, 0.25);
  const auto trimmed = fit_region(available, std::nullopt, 4, 0);
  EXPECT_EQ(trimmed.grid.box(), (Box{70, 55.25, 5, 19.75}));
  EXPECT_EQ(trimmed.region, trimmed.grid.whole());

  const auto grown = fit_region(available, Box{70, 66, 10, 14}, 4, 0);
  EXPECT_EQ(grown.grid.box(), (Box{70, 65.25, 9.75, 14.5}));
  EXPECT_EQ(grown.grid.crop(grown.region).box(), (Box{70, 66, 10, 14}));
  EXPECT_EQ(fit_region(available, Box{60, 60, 10, 10}, 4, 0).grid.whole(), (Window{0, 0, 12, 12}));
}

TEST(Geometry, GreenwichFallsOnAPatchEdge) {
  for (const Box& box : {Box{11, 5, -3.25, 1.25}, Box{11, 5, 356.75, 1.25}}) {
    EXPECT_EQ(grown_grid(box, 0.25, 4, 0).box(), (Box{11.25, 4.5, -4, 1.75}));
  }
  EXPECT_EQ(grown_grid(named_region("europe"), 0.25, 4, 3).box().west, -1);
}

TEST(Geometry, CrossesTheDateLineAndGoesAround) {
  EXPECT_EQ(grown_grid({-10, -19.75, 175, -175.25}, 0.25, 4, 0).box(),
            (Box{-10, -19.75, 175, 184.75}));
  EXPECT_EQ(grown_grid({90, -90, -180, 180}, 0.25, 4, 8).box(), (Box{90, -89.75, 0, 359.75}));
}

TEST(Geometry, ADownloadedBoxGivesTheSameGridAgain) {
  for (const auto& [name, box] : named_regions()) {
    EXPECT_EQ(grown_grid(box, 0.25, 4, 0), Grid::regular(box, 0.25)) << name;
    for (const int64_t margin : {0, 3, 8}) {
      const auto grid = grown_grid(box, 0.1, 10, margin);
      const auto stored = ordered_grid({grid.latitudes, grid.longitudes}, "file");
      EXPECT_EQ(fit_region(stored, box, 10, margin).grid, grid) << name;
    }
  }
}

TEST(Geometry, OrdersAnyStoredAxes) {
  EXPECT_EQ(ordered_grid({{0.1F, 0.2F}, {0, 0.1F, 359.8F, 359.9F}}, "file"),
            (Grid{{0.2, 0.1}, {-0.2, -0.1, 0, 0.1}}));
  EXPECT_EQ(ordered_grid({{0}, {0, 120, 240, 360}}, "file").longitudes,
            (std::vector<double>{0, 120, 240}));
  EXPECT_EQ(ordered_grid({{0}, {-180, -179, 178, 179}}, "file").longitudes,
            (std::vector<double>{178, 179, 180, 181}));
}

TEST(Geometry, RefusesWithTheCause) {
  const auto available = Grid::regular({70, 55, 5, 20}, 0.25);
  EXPECT_THAT([&] { fit_region(available, Box{70, 50, 5, 20}, 4, 0); },
              FailsWith("not covered", "south 55"));
  EXPECT_THAT([&] { fit_region(available, Box{55, 70, 5, 20}, 4, 0); }, FailsWith("not a box"));
  EXPECT_THAT([&] { fit_region(available.crop({0, 0, 9, 9}), {}, 4, 0); }, FailsWith("12 by 12"));
  EXPECT_THAT([] { ordered_grid({{0, 1, 2, 5}, {0}}, "a.nc"); }, FailsWith("a.nc", "evenly"));
  EXPECT_THAT([] { named_region("kenia"); }, FailsWith("kenia", "kenya"));
}

}  // namespace
}  // namespace australis::data

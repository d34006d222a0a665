// Properties over seeded random cases.
#include <gtest/gtest.h>

#include <random>

#include "australis/core/grid.h"
#include "australis/core/time.h"

namespace australis {
namespace {

class Properties : public ::testing::Test {
 protected:
  int64_t draw(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

 private:
  std::seed_seq seed_{7};
  std::mt19937 random_{seed_};
};

TEST_F(Properties, AnyTimeSurvivesBeingWrittenAndRead) {
  for (int trial = 0; trial < 2000; ++trial) {
    const auto time = parse_time("1900-01-01") + Hours(draw(0, 2'000'000)) +
                      std::chrono::seconds(trial % 2 * draw(0, 3599));
    ASSERT_EQ(parse_time(to_string(time)), time) << to_string(time);
  }
}

TEST_F(Properties, AnyCropIsTheGridOfItsOwnBox) {
  constexpr double kSpacing = 0.25;
  const auto degrees = [&](int64_t low, int64_t high) {
    return kSpacing * static_cast<double>(draw(4 * low, 4 * high));
  };
  for (int trial = 0; trial < 500; ++trial) {
    const double north = degrees(0, 90);
    const double west = degrees(-180, 359);
    const auto grid =
        Grid::regular({north, north - degrees(1, 90), west, west + degrees(1, 170)}, kSpacing);
    const int64_t row = draw(0, grid.rows() - 1);
    const int64_t column = draw(0, grid.columns() - 1);
    const auto crop =
        grid.crop({row, column, draw(1, grid.rows() - row), draw(1, grid.columns() - column)});
    ASSERT_EQ(Grid::regular(crop.box(), kSpacing), crop) << to_string(crop);
  }
}

}  // namespace
}  // namespace australis

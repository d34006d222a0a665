#include "australis/simulate/atmosphere.h"

#include <ATen/ATen.h>

#include "australis/core/variables.h"
#include "support/support.h"

namespace australis::simulate {
namespace {

SimulationOptions two_days(const Box& box) {
  return {Grid::regular(box, 0.25), {}, parse_period("2020-01-01", "2020-01-02")};
}

TEST(Simulated, StaysWithinPhysicalBoundsAndRainsInPlaces) {
  auto options = two_days({-22, -37.75, 15.25, 35});
  options.layout.surface.emplace_back("tp");
  const auto data = atmosphere(options);
  ASSERT_EQ(data->times().size(), 8);
  const auto states = data->read(data->times());
  int64_t position = 0;
  for (const auto& channel : data->layout().channels()) {
    const auto field = states.select(1, position++);
    const auto [low, high] = variable(channel.variable).bounds_at(channel.level);
    EXPECT_GT(field.min().item<double>(), low) << to_string(channel);
    EXPECT_LT(field.max().item<double>(), high) << to_string(channel);
    EXPECT_GT(field.std().item<double>(), 0) << to_string(channel);
  }
  const auto wet = (states.select(1, 4) > 0).to(at::kFloat).mean().item<double>();
  EXPECT_THAT(wet, ::testing::AllOf(::testing::Gt(0.05), ::testing::Lt(0.8)));
  EXPECT_GT(data->statics()[0].std().item<double>(), 0.1);
}

TEST(Simulated, WavesDriftWithTheFlow) {
  auto options = two_days({10, 2.25, -4, 3.75});
  options.flow = {.direction = 90, .drift = 3};
  const auto data = atmosphere(options);
  const auto wind = data->read(data->times()).select(1, 1);
  EXPECT_TRUE(at::allclose(wind[1].narrow(0, 0, 29), wind[0].narrow(0, 3, 29), 0, 1e-4));
  EXPECT_FALSE(at::allclose(wind[1], wind[0], 0, 0.1));
}

TEST(Simulated, OverlappingGridsAgreeAndSeedsDiffer) {
  const auto large = atmosphere(two_days({10, 2.25, -4, 3.75}));
  auto options = two_days({9, 5.25, 357, 359.75});
  const auto part = Window{4, 4, 16, 12}.of(large->read(large->times()));
  EXPECT_TRUE(at::allclose(atmosphere(options)->read(large->times()), part, 1e-5, 1e-2));
  options.seed = 1;
  EXPECT_FALSE(at::allclose(atmosphere(options)->read(large->times()), part, 1e-5, 1e-2));
}

}  // namespace
}  // namespace australis::simulate

#include "australis/simulate/atmosphere.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/core/variables.h"

// Every channel is a fixed mixture of a few patterns, each a sum of waves that the flow carries.
// A wave is cos(k.x) cos(wt) + sin(k.x) sin(wt), so a state is one product of coefficients that
// depend on time alone with maps that depend on place alone.

namespace australis::simulate {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kRadians = kTurn / 360;
constexpr int64_t kPatterns = 3;
constexpr int64_t kWavesPerPattern = 8;
constexpr int64_t kWaves = kPatterns * kWavesPerPattern;
constexpr double kAmplitude = 0.4;     // The waves' deviation, as a share of the published scale.
constexpr double kDailySwing = 5;      // K either way, over land.
constexpr double kLapseRate = 0.0065;  // K a metre.
constexpr double kGravity = 9.80665;

struct Waves {
  at::Tensor east;    // (waves): radians a cell.
  at::Tensor north;   // (waves)
  at::Tensor phases;  // (waves, rows, columns)
};

// Wavelengths are in cells. Each wave closes on itself around the globe.
Waves draw_waves(const Grid& grid, at::Generator generator, int64_t count, double shortest,
                 double longest) {
  const double spacing = grid.columns() > 1 ? grid.longitudes[1] - grid.longitudes[0] : 1;
  const auto draws = at::rand({3, count}, generator, at::kDouble);
  const auto wavenumber = kTurn / (shortest + (longest - shortest) * draws[0]);
  const double once_around = spacing * kRadians;
  const auto east = (wavenumber * (kTurn * draws[1]).cos() / once_around).round() * once_around;
  const auto north = wavenumber * (kTurn * draws[1]).sin();
  const auto x = at::tensor(grid.longitudes, at::kDouble) / spacing;
  const auto y = at::tensor(grid.latitudes, at::kDouble).unsqueeze(1) / spacing;
  return {
      east, north,
      east.view({-1, 1, 1}) * x + north.view({-1, 1, 1}) * y + kTurn * draws[2].view({-1, 1, 1})};
}

// How much of each pattern a channel holds: a unit vector that turns slowly with height.
at::Tensor mixture(const Channel& channel) {
  static const std::map<std::string, std::string> follows{{"2t", "t"},  {"10u", "u"}, {"10v", "v"},
                                                          {"msl", "z"}, {"tp", "q"},  {"2d", "q"}};
  const auto aloft = follows.find(channel.variable);
  const auto& family = aloft != follows.end() ? aloft->second : channel.variable;
  const auto ends = at::randn({2, kPatterns}, keyed_generator(0, "mixture " + family), at::kDouble);
  const double height = channel.level == 0 ? 0 : 1 - channel.level / 1000.0;
  const auto weights = ends[0] / ends[0].norm() + 0.7 * height * ends[1] / ends[1].norm();
  return weights / weights.norm();
}

// The mean, and the deviation of the waves. Rain is cut from a standard field afterwards.
Statistics climate(const Channel& channel) {
  if (channel.variable == "tp") return {0, 1};
  if (channel.variable == "2d") return {270, 5};
  if (const auto& known = variable(channel.variable); known.declared) {
    const auto [low, high] = known.bounds_at(0);
    if (std::isfinite(high - low)) return {(low + high) / 2, (high - low) / 5};
    return {std::isfinite(low) ? low + 2 : std::min(high - 2, 0.0), 1};
  }
  const auto [location, scale] = variable(channel.variable).statistics_at(channel.level);
  if (channel.variable == "q") return {location, std::min(kAmplitude * scale, location / 4)};
  return {location, kAmplitude * scale};
}

class Simulation final : public data::Dataset {
 public:
  explicit Simulation(SimulationOptions options) : options_(std::move(options)) {
    grid().validate();
    if (options_.interval <= Hours(0)) fail<ConfigError>("The simulation's interval must be > 0.");
    for (Time time = options_.period.first; time <= options_.period.last; time += options_.interval)
      times_.push_back(time);

    // The terrain is the same for every seed.
    const auto relief =
        draw_waves(grid(), keyed_generator(0, "terrain"), 12, 24, 200).phases.cos().sum(0) / 2.5;
    const auto land = (4 * relief + 1).clamp(0, 1);
    const auto elevation = 400 * relief.clamp_min(0);
    terrain_ = {{"lsm", land},
                {"z_sfc", kGravity * elevation},
                {"slt", (land.round() * (2 + 2 * relief).round()).clamp(0, 7)}};

    const auto waves = draw_waves(grid(), keyed_generator(options_.seed, "waves"), kWaves, 40, 160);
    const double heading = options_.flow.direction * kRadians;
    frequencies_ = (waves.east * std::cos(heading) + waves.north * std::sin(heading)) *
                   (options_.flow.drift / 6);
    const auto longitude = at::tensor(grid().longitudes, at::kDouble) * kRadians;
    const auto warmth = 0.2 + 0.8 * land;
    maps_ = at::cat({waves.phases.cos(), waves.phases.sin(),
                     at::stack({warmth * longitude.cos(), -warmth * longitude.sin(), elevation,
                                at::ones_like(land)})})
                .flatten(1)
                .to(at::kFloat);

    std::vector<at::Tensor> weights;
    for (const auto& channel : layout().channels()) {
      const auto [mean, deviation] = climate(channel);
      const auto wave = mixture(channel).repeat_interleave(kWavesPerPattern) *
                        (deviation * std::sqrt(2.0 / kWavesPerPattern));
      const bool screen = channel.variable == "2t";
      const double aloft = channel.variable == "t" ? std::pow(channel.level / 1000.0, 6) / 2 : 0;
      const double swing = kDailySwing * (screen ? 1 : aloft);
      weights.push_back(at::cat(
          {wave, wave, at::tensor({swing, swing, screen ? -kLapseRate : 0, mean}, at::kDouble)}));
    }
    weights_ = weights.empty() ? at::empty({0, maps_.size(0)}, at::kDouble) : at::stack(weights);
  }

  const Grid& grid() const override { return options_.grid; }
  Window region() const override { return options_.region.value_or(grid().whole()); }
  const Layout& layout() const override { return options_.layout; }
  const std::vector<Time>& times() const override { return times_; }
  bool may_have_gaps() const override { return false; }

  at::Tensor statics() const override {
    auto fields =
        at::empty({std::ssize(layout().statics), grid().rows(), grid().columns()}, at::kFloat);
    for (int64_t i = 0; i < fields.size(0); ++i) fields[i] = terrain_.at(layout().statics[i]);
    return fields;
  }

  at::Tensor read(std::span<const Time> wanted) const override {
    std::vector<double> since_epoch;
    for (const Time time : wanted) {
      if (!std::ranges::binary_search(times_, time)) fail("The data lacks {}.", to_string(time));
      since_epoch.push_back(time.time_since_epoch().count() / 3600.0);
    }
    const auto hours = at::tensor(since_epoch, at::kDouble).unsqueeze(1);
    const auto travelled = hours * frequencies_;
    const auto sun = (hours - 14) * (kTurn / 24);  // Warmest at 14 h, local time.
    const auto one = at::ones_like(sun);
    const auto clock =
        at::cat({travelled.cos(), travelled.sin(), sun.cos(), sun.sin(), one, one}, 1);
    auto states = at::matmul((clock.unsqueeze(1) * weights_).to(at::kFloat), maps_)
                      .view({std::ssize(wanted), layout().size(), grid().rows(), grid().columns()});

    int64_t position = 0;
    for (const auto& channel : layout().channels()) {
      auto field = states.select(1, position++);
      if (channel.variable == "tp") field.sub_(0.3).clamp_min_(0).square_().mul_(0.004);
      const auto [low, high] = variable(channel.variable).bounds_at(channel.level);
      field.clamp_(channel.variable == "q" ? 0 : low, high);
    }
    return states;
  }

 private:
  SimulationOptions options_;
  std::vector<Time> times_;
  std::map<std::string, at::Tensor> terrain_;
  at::Tensor frequencies_;  // (waves): radians an hour.
  at::Tensor maps_;         // (terms, cells)
  at::Tensor weights_;      // (channels, terms)
};

}  // namespace

std::shared_ptr<data::Dataset> atmosphere(const SimulationOptions& options) {
  return std::make_shared<Simulation>(options);
}

}  // namespace australis::simulate

#include <regex>

#include "australis/core/context.h"
#include "australis/data/forecasts.h"
#include "australis/io/patterns.h"
#include "experiment_folder.h"

namespace australis::jobs {
namespace {

class Declared : public ExperimentFolder {
 protected:
  Declared() {
    io::write_text(home_ / "run.yaml", R"(
output_dir: out
model: {preset: tiny, checkpoint: fresh}
data:
  files: soil.nc
  levels: [850]
  variables: [2t, swvl1, ssrd, z]
  declare:
    swvl1: {units: m3 m-3, min: 0, max: 0.6, long_name: Soil moisture}
    ssrd: {units: J m-2, min: 0, transform: log, accumulates: true, output_only: true}
train: {period: [2021-01-01, 2021-02-28], validation: none, rollout_steps: 1, max_steps: 400, learning_rate: 2e-3}
forecast: {period: [2021-03-01, 2021-03-08], steps: 1}
score: {climatology: none, maps: [swvl1]}
)");
    const auto config = experiment().config();
    const Context context({.catalogue = config.catalogue});
    const auto weather = simulate::atmosphere({.grid = Grid::regular({0, -3.75, 28, 31.75}, 0.25),
                                               .layout = config.data.layout,
                                               .period = parse_period("2021-01-01", "2021-03-09"),
                                               .flow = {.drift = 6}});
    data::write_dataset(home_ / "soil.nc", *weather, weather->times());
  }

  double rmse(const std::string& model, const std::string& variable) const {
    const auto table = io::read_text(out_ / "scores.csv");
    std::smatch match;
    const std::regex row(fmt::format("{},{},,6,rmse,([^,]+)", model, variable));
    EXPECT_TRUE(std::regex_search(table, match, row)) << table;
    return std::stod(match[1]);
  }
};

TEST_F(Declared, VariablesAreLearntWrittenAndScored) {
  auto run = experiment();
  const auto adapter = model::load_adapter(run.train().adapter);
  EXPECT_EQ(adapter.added_variables.at("swvl1").declared->units, "m3 m-3");
  EXPECT_GT(adapter.added_variables.at("ssrd").log_unit, 0);
  EXPECT_FALSE(adapter.replacements.contains("encoder.surf_token_embeds.weights.ssrd"));
  run.score();
  EXPECT_LT(rmse("finetuned", "swvl1"), 0.7 * rmse("persistence", "swvl1"));
  EXPECT_THAT(io::read_text(out_ / "scorecard.html"), HasSubstr("Soil moisture"));

  const auto files = run.forecast();
  const Context context({.catalogue = run.config().catalogue});
  const auto forecasts = data::open_forecasts({.files = {io::escape_for_glob(files.front())},
                                               .layout = {{"swvl1", "ssrd"}, {}, {}, {}},
                                               .check_values = false});
  const auto start = forecasts->starts().front();
  const auto state = forecasts->read(start, forecasts->times(start));
  EXPECT_GE(state.min().item<float>(), 0);
  EXPECT_GT(state[0][0].std().item<float>(), 0.01);
}

TEST_F(Declared, TheAdapterKnowsHowTheyWereDeclared) {
  experiment({"train.max_steps=1"}).train();
  EXPECT_THAT([&] { experiment({"data.variables=[2t, ssrd, z]"}).forecast(); },
              FailsWith("{swvl1: {units: 'm3 m-3', min: 0, max: 0.6}}"));
  EXPECT_THAT([&] { experiment({"data.declare.swvl1={units: '%'}"}).forecast(); },
              FailsWith("trained with", "m3 m-3", "Declare it as it was"));
  EXPECT_NO_THROW(Experiment(out_ / "resolved/train.yaml", {"forecast.check=false"}).forecast());
}

TEST_F(Declared, AFaultyEntryIsRefused) {
  const std::pair<const char*, const char*> faults[]{
      {"{swvl1: {min: 0}}", "units is missing"},
      {"{a: {units: m, min: 2, max: 1}}", "min below max"},
      {"{t2m: {units: K}}", "built in"},
      {"{a.b: {units: K}}", "letters, digits"},
      {"{a: {units: m, transform: log}}", "min: 0"},
      {"{time: {units: s}}", "meaning in our files"}};
  for (const auto& [entry, words] : faults)
    EXPECT_THAT([&] { experiment({std::string("data.declare=") + entry}); }, FailsWith(words));
}

}  // namespace
}  // namespace australis::jobs

#include "australis/formats/scan.h"
#include "experiment_folder.h"

namespace australis::jobs {
namespace {

using EnsembleJobs = ExperimentFolder;

TEST_F(EnsembleJobs, CanBeginFromASingleForecastsAdapterAndMergeToOne) {
  experiment({"output_dir=single", "train.validation=none"}).train();
  EXPECT_THAT([&] { experiment({"output_dir=single", "ensemble.members=4"}).forecast(); },
              FailsWith("single forecast"));
  experiment({"ensemble.members=4", "lora.start_from=single/adapter", "train.learning_rate=0",
              "train.validation=none"})
      .train();
  EXPECT_EQ(model::load_adapter(out_ / "adapter").members, 4);
  EXPECT_THAT(io::read_text(out_ / "adapter/adapter_config.json"), Not(HasSubstr("noise")));

  const auto checksum = [&](const std::vector<std::string>& overrides) {
    return formats::read_attributes(experiment(overrides).forecast()[0])
        .at("australis_values_checksum");
  };
  EXPECT_EQ(checksum({"ensemble.members=1"}), checksum({"output_dir=single"}));
  EXPECT_EQ(checksum({}), checksum({"ensemble.members=4"}));
  EXPECT_NE(checksum({}), checksum({"ensemble.members=1"}));
  experiment().merge(home_ / "merged.safetensors", false);
  for (const auto& [name, tensor] : weights::read_tensors(home_ / "merged.safetensors").tensors)
    EXPECT_THAT(name, Not(HasSubstr("noise")));
}

TEST_F(EnsembleJobs, RainThatIsOutputOnlyNeedsNoneAtTheStartOrInTheDriver) {
  const std::vector<std::string> keys{"data.declare.tp={output_only: true}", "ensemble.members=2",
                                      "train.validation=none", "boundary.width=2",
                                      "forecast.steps=1"};
  experiment(keys).train();
  const auto dry =
      data::open_dataset({.files = {"weather.nc"},
                          .layout = {{"2t", "msl"}, {"z", "t"}, Layout().statics, {500, 850}}});
  data::write_dataset(home_ / "dry.nc", *dry, dry->times());
  const auto start = parse_time("2021-01-04");
  const std::vector times{start + Hours(6), start + Hours(12)};
  data::write_forecast(home_ / "driver.nc", {dry->grid(), dry->layout(), start, times},
                       dry->read(times));

  auto without = keys;
  without.insert(without.end(), {"boundary.driver=driver.nc", "score.baselines=driver"});
  EXPECT_THAT(experiment(without).score().summary, HasSubstr("Brier skill"));
  without.emplace_back("data.files=dry.nc");
  experiment(without).forecast();
  EXPECT_EQ(std::ranges::count(formats::scan({"out/forecasts/2021-01-04T00.nc"}), "tp",
                               &formats::Field::name),
            1);
}

TEST_F(EnsembleJobs, RefuseWhatTheyCannotDo) {
  EXPECT_THAT([&] { experiment({"ensemble.members=2", "train.replay_buffer=4"}).train(); },
              FailsWith("train.replay_buffer", "ensemble"));
  EXPECT_THAT([&] { experiment({"forecast.start_hours=[3]"}); }, FailsWith("0, 6, 12 and 18"));
  EXPECT_THAT([&] { experiment({"data.declare.tp={units: mm}"}); }, FailsWith("only output_only"));
}

}  // namespace
}  // namespace australis::jobs

// A forecast is never taken for the truth or for another forecast, and its caveats go where it
// goes.
#include "experiment_folder.h"

namespace australis::jobs {
namespace {

class Results : public ExperimentFolder {
 protected:
  static double rmse(const Scored& scored, const std::string& variable) {
    const auto& region = scored.regions.front();
    return region.models[0].values[0][*region.find({{variable}, "rmse"})].item<double>();
  }

  /// Expects the words in a forecast file, the tables, the page, and the scores of that file.
  void expect_everywhere(std::vector<std::string> overrides, const std::string& words) const {
    auto run = experiment(overrides);
    EXPECT_THAT(formats::read_attributes(run.forecast().front()).at("caveats"), HasSubstr(words));
    EXPECT_THAT(run.score().summary, HasSubstr(words));
    for (const auto* name : {"scores.csv", "differences.csv", "scorecard.html"})
      EXPECT_THAT(io::read_text(run.config().output_dir / name), HasSubstr(words)) << name;
    overrides.push_back(fmt::format("score.models={{name: f, files: {}/forecasts/*.nc}}",
                                    run.config().output_dir.filename().string()));
    EXPECT_THAT(experiment(overrides).score().summary, HasSubstr(words));
  }
};

TEST_F(Results, OurForecastsAreNeverTheTruthUnasked) {
  auto run = experiment();
  run.train();
  run.forecast();
  const double honest = rmse(run.score(), "tp");
  const std::string with_forecasts = "data.files=[weather.nc, out/forecasts/*.nc]";
  EXPECT_EQ(rmse(experiment({with_forecasts}).score(), "tp"), honest);

  write_weather("weather.nc", [](auto& contents) {
    contents.layout.surface.pop_back();
    contents.values = at::cat({contents.values.slice(1, 0, 2), contents.values.slice(1, 3)}, 1);
  });
  std::vector<std::string> overrides{with_forecasts, "forecast.period=2021-01-04T12",
                                     "forecast.steps=1"};
  EXPECT_THAT([&] { experiment(overrides).score(); },
              FailsWith("only forecasts", "data.forecasts_as_analyses"));
  EXPECT_THAT([&] { experiment(overrides).train(overwrite); }, FailsWith("only forecasts"));
  overrides.emplace_back("data.forecasts_as_analyses=true");
  EXPECT_THAT(experiment(overrides).score().summary, HasSubstr("forecasts in place of analyses"));
}

TEST_F(Results, ForecastsFromOtherInputsAreKept) {
  write_weather("other.nc", [](auto& contents) { contents.values.select(1, 0).add_(1); });
  for (const auto* seed : {"1", "2"}) {
    experiment({"forecast.adapter=none", std::string("seed=") + seed,
                std::string("output_dir=driver") + seed})
        .forecast();
  }
  const std::vector<std::vector<std::string>> variants{
      {},
      {"data.member=1"},
      {"data.files=other.nc"},
      {"boundary={width: 2, driver: driver1/forecasts/*.nc}"},
      {"boundary={width: 2, driver: driver2/forecasts/*.nc}"}};
  std::set<std::string> made;
  for (auto overrides : variants) {
    overrides.insert(overrides.end(), {"forecast.adapter=none", "data.variables=[2t, msl, z, t]"});
    made.insert(io::read_text(experiment(overrides).forecast().front()));
  }
  EXPECT_EQ(made.size(), variants.size());
  for (const auto& bytes : made) EXPECT_TRUE(is_kept(bytes));
}

TEST_F(Results, AForecastIsFinishedOnlyUnderTheSameNumerics) {
  auto run = experiment({"forecast.adapter=none"});
  run.forecast();
  const auto attributes = formats::read_attributes(first_forecast_);
  const auto is_made_again = [&](const formats::Attributes& stated) {
    const Time start = parse_time("2021-01-04T00");
    data::write_forecast(
        first_forecast_,
        {Grid::regular({1, 0, 0, 1}, 1), {{"2t"}, {}, {}, {}}, start, {start + Hours(6)}, stated},
        at::ones({1, 1, 2, 2}));
    const auto planted = io::read_text(first_forecast_);
    run.forecast();
    EXPECT_TRUE(is_kept(planted));
    return io::read_text(first_forecast_) != planted;
  };
  auto record = *data::provenance_of(first_forecast_, attributes);
  EXPECT_FALSE(is_made_again({{kProvenanceKey, record.to_text()}}));
  ++record.numerics;
  EXPECT_TRUE(is_made_again({{kProvenanceKey, record.to_text()}}));
  EXPECT_TRUE(is_made_again({{"inputs_digest", attributes.at("inputs_digest")}}));
}

TEST_F(Results, TwoModelsFilesAreNeverScoredOrFollowedAsOne) {
  experiment().train();
  experiment().forecast();
  experiment({"forecast.adapter=none", "forecast.period=2021-01-04T06"}).forecast();
  EXPECT_THAT(
      [&] {
        experiment({"score.models={name: f, files: out/forecasts/*.nc, variables: 2t}"}).score();
      },
      FailsWith("different runs", "2021-01-04T06.nc"));
  EXPECT_THAT(
      [&] {
        experiment({"boundary={width: 2, driver: out/forecasts/*.nc}", "output_dir=nested",
                    "forecast.adapter=none"})
            .forecast();
      },
      FailsWith("different runs"));
}

TEST_F(Results, FilesOfTheFirstReleaseKeepTheirCaveats) {
  const data::FileAttributes files{
      {"old.nc",
       {{"inputs_digest", "1"},
        {"base_fingerprint", "ab"},
        {"boundary", "a ring of 8 cells from future analyses (a hindcast)"},
        {"trained_on", "cds: *.nc; north 1; 2019-01-01T00 to 2020-12-31T23"}}},
      {"new.nc",
       {{kProvenanceKey,
         Provenance{{{"the base", "ab"}, {"the adapter", "none"}, {"the grid", "g"}}}.to_text()}}}};
  const auto caveats = data::common_provenance(files).caveats;
  EXPECT_TRUE(caveats.future_analyses);
  EXPECT_EQ(caveats.training_periods, std::vector{parse_period("2019-01-01", "2020-12-31")});
}

TEST_F(Results, TunedWeightsAreRefusedOnOtherLevelsOrAnotherSpacing) {
  const std::string no_rain = "data.variables=[2t, msl, z, t]";
  experiment({no_rain}).train();
  experiment({no_rain}).merge("merged.ckpt");
  write_weather("coarse.nc",
                [](auto& contents) { contents.grid = Grid::regular({0, -7.5, 28, 35.5}, 0.5); });
  for (const auto& [change, words] :
       {std::pair("data.levels=500", "the levels 500 850 hPa, not 500"),
        {"data.files=coarse.nc", "cells of 0.25 by 0.25 degrees"}}) {
    EXPECT_THAT([&] { experiment({no_rain, change}).forecast(); },
                FailsWith(words, "model.allow_other_grid"));
    EXPECT_THAT(
        [&] {
          experiment({no_rain, change, "model.checkpoint=merged.ckpt", "forecast.adapter=none"})
              .score();
        },
        FailsWith(words));
    expect_everywhere({no_rain, change, "model.allow_other_grid=true"}, words);
  }
}

TEST_F(Results, OtherDifferencesFromTrainingTravelWithEveryResult) {
  experiment({"data.source=cds"}).train();
  EXPECT_THAT(experiment({"data.source=weatherbench2-era5"}).score().summary,
              Not(HasSubstr("Note")));
  expect_everywhere({"data.source=weatherbench2-hres"}, "starts from IFS, but was trained on ERA5");
  expect_everywhere({"data.region={north: 0, south: -2.75, west: 28, east: 30.75}"},
                    "another region");
  EXPECT_THAT(experiment({"score.climatology=2021-01-04"}).score().summary,
              HasSubstr("climatology that includes the scored dates"));
}

TEST_F(Results, ADriverThatWasTrainedOnTheScoredDatesIsNamed) {
  const std::string seen = "forecast.period=2021-01-02T00";
  experiment().train();
  experiment({seen}).forecast();
  auto nested = experiment({seen, "boundary={width: 2, driver: out/forecasts/*.nc}",
                            "output_dir=nested", "forecast.adapter=none"});
  EXPECT_THAT(formats::read_attributes(nested.forecast()[0]).at("caveats"),
              HasSubstr("trained on these dates"));
  EXPECT_THAT(nested.score().summary, HasSubstr("pretrained is scored on its training dates"));
}

TEST_F(Results, LatitudesFromSouthToNorthAreRefused) {
  EXPECT_THAT(
      [&] {
        write_weather("flipped.nc",
                      [](auto& contents) { std::ranges::reverse(contents.grid.latitudes); });
      },
      FailsWith("north to south"));
}

// nccopy comes with netCDF-C.
TEST_F(Results, ACopyInTheClassicFormatKeepsItsRecordAndIsWatchedForTruncation) {
  auto run =
      experiment({"forecast.adapter=none", "boundary.width=2", "forecast.period=2021-01-04T00"});
  run.forecast();
  // NOLINTNEXTLINE(bugprone-command-processor)
  ASSERT_EQ(std::system("nccopy -k classic out/forecasts/2021-01-04T00.nc copy.nc && nccopy -k "
                        "classic weather.nc plain.nc"),
            0);
  EXPECT_TRUE(formats::has_its_values("copy.nc"));
  EXPECT_THAT(
      experiment({"boundary.width=2", "score.models={name: f, files: copy.nc, variables: 2t}"})
          .score()
          .summary,
      HasSubstr("f took its boundaries from future analyses"));

  const auto plain = data::open_dataset(
      {.files = {"plain.nc"}, .layout = run.config().data.layout, .check_values = false});
  plain->read(std::span(plain->times()).first(1));
  fs::resize_file("plain.nc", fs::file_size("plain.nc") / 2);
  EXPECT_THAT([&] { plain->read(std::span(plain->times()).last(1)); },
              FailsWith("plain.nc", "has changed"));
}

}  // namespace
}  // namespace australis::jobs

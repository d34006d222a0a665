#include "australis/stations/stations.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <random>
#include <regex>

#include "australis/core/random.h"
#include "australis/io/files.h"
#include "stations/classifier.h"
#include "support/support.h"

namespace australis::stations {
namespace {

using select::Rule;
using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr int kDays = 500;
constexpr int kFirstTestDay = 366;

struct Weather {
  std::vector<std::string> stations{"A", "B", "C", "=T, x"};
  std::string header = "Date,Location,Humidity,Noise,Rain,Amount,Wet";
  int labelled_days = kDays - 10;
  double humidity_offset = 0;
  double test_shift = 0;  ///< Added to every number of the test period.
};

// Tomorrow's rain follows today's humidity. Amount and Wet both give it away.
std::string simulate(const Weather& weather) {
  std::string text = weather.header + "\n";
  std::mt19937 random(weather.stations.size());
  std::normal_distribution<double> normal;
  for (const auto& station : weather.stations) {
    double rain = 0;
    for (int day = 0; day < kDays; ++day) {
      const auto date = parse_time("2020-01-01") + Hours(24 * day);
      const double humidity = normal(random);
      const double tomorrow = std::max(0.0, 8 * humidity + 2 * normal(random));
      const double shift = day >= kFirstTestDay ? weather.test_shift : 0;
      text += fmt::format("{},\"{}\",{:.1f},{:.2f},{:.1f},{:.1f},{}\n", australis::to_string(date),
                          station, 60 + 10 * humidity + shift + weather.humidity_offset,
                          normal(random) + shift, rain + shift, tomorrow,
                          day >= weather.labelled_days ? ""
                          : tomorrow > 1               ? "Yes"
                                                       : "No");
      rain = tomorrow;
    }
  }
  return text;
}

double accuracy(const StationResult& result, std::string_view rule, bool at_start = false) {
  const auto curves = learning_curves(result, &Metrics::accuracy);
  const auto& points = std::ranges::find(curves, rule, &Curve::rule)->points;
  return (at_start ? points.front() : points.back()).mean;
}

class Stations : public ::testing::Test {
 protected:
  StationResult run(const Weather& weather = {}) {
    io::write_text(options_.table.file, simulate(weather));
    return run_stations(options_);
  }
  std::string output(const char* name) const { return io::read_text(options_.output_dir / name); }
  int64_t rows(const char* name) const { return std::ranges::count(output(name), '\n') - 1; }

  // Other names, one column fewer, and a far moister climate.
  Weather move_abroad() {
    options_.table = {folder_ / "abroad.csv", {"mvua"}, {"day"}, "site"};
    options_.targets = {};
    options_.features = {"rh", "rr"};
    options_.source.columns = {{"rh", "Humidity"}, {"rr", "Rain"}};
    options_.output_dir = folder_ / "abroad";
    return {{"Nyeri"}, "day,site,rh,other,rr,amount,mvua", kDays, 150};
  }

  testing::TemporaryFolder folder_;
  StationOptions options_{.table = {folder_ / "days.csv", {"Wet"}, {"Date"}, "Location"},
                          .targets = {"=t, X"},
                          .test_from = parse_time("2021-01-01"),
                          .rules = {Rule::entropy_density},
                          .output_dir = folder_ / "out"};
};

TEST_F(Stations, LearnsAndWritesEveryOutput) {
  options_.rules = {Rule::margin, Rule::quire};
  options_.seeds = {3, 4};
  const auto result = run();
  EXPECT_GT(accuracy(result, "margin", true), 0.85);
  EXPECT_GT(accuracy(result, "all"), 0.85);
  EXPECT_EQ(result.pool_days, kFirstTestDay - 1);
  EXPECT_EQ(result.source_days, 3 * result.pool_days);
  EXPECT_EQ(result.test_days, kDays - kFirstTestDay - 10);

  EXPECT_THAT(output("stations.csv"),
              StartsWith("rule,seed,fraction,accuracy,precision,recall,f1,brier\nmargin,3,0,0."));
  EXPECT_THAT(output("stations.csv"), HasSubstr("\nquire,4,0.15,0."));
  EXPECT_THAT(output("stations.csv"), HasSubstr("\nall,4,1,0."));
  EXPECT_EQ(rows("stations.csv"), 2 * (2 * 5 + 1));
  EXPECT_EQ(rows("queries.csv"), 2 * 2 * 73);
  EXPECT_THAT(
      output("predictions.csv"),
      StartsWith("station,date,prediction,p(No),p(Yes),valid_date\n\"'=T, x\",2021-05-05,"));
  EXPECT_EQ(rows("predictions.csv"), 10);
}

TEST_F(Stations, NothingInTheTestPeriodReachesTheModel) {
  options_.ignore = {"Amount"};
  run();
  const auto model = output("station-model.safetensors");
  const auto queries = output("queries.csv");
  const auto scores = output("stations.csv");
  run({.labelled_days = 400, .test_shift = 25});
  EXPECT_TRUE(output("station-model.safetensors") == model);
  EXPECT_EQ(output("queries.csv"), queries);
  EXPECT_NE(output("stations.csv"), scores);
}

TEST_F(Stations, TheThreadsChangeNothing) {
  options_.seeds = {0, 1};
  run();
  const auto scores = output("stations.csv");
  const int threads = at::get_num_threads();
  at::set_num_threads(1);
  run();
  at::set_num_threads(threads);
  EXPECT_EQ(output("stations.csv"), scores);
}

TEST_F(Stations, ColumnsThatGiveTomorrowAwayAreNoFeatures) {
  EXPECT_THAT(run().features, ElementsAre("Humidity", "Noise", "Rain"));
  options_.table.label = {"Rain", {2, 8}};
  const auto result = run();
  EXPECT_THAT(result.features, ElementsAre("Humidity", "Noise", "Rain"));
  EXPECT_EQ(result.classes.size(), 3);
  EXPECT_GT(accuracy(result, "all"), result.majority_accuracy + 0.1);
}

TEST_F(Stations, ALeakIsCaughtWhateverElseIsLeftOut) {
  options_.ignore = {"Rain"};
  EXPECT_THAT(run().features, ElementsAre("Humidity", "Noise"));
  options_.ignore = {};
  options_.features = {"Humidity", "Amount"};
  EXPECT_THAT(run().features, ElementsAre("Humidity"));
  // Wet is a flag at another threshold, so it gives away only part of this label.
  options_.features = {"Humidity", "Wet"};
  options_.table.label = {"Rain", {6}};
  EXPECT_THAT(run().features, ElementsAre("Humidity"));
}

TEST_F(Stations, ClassesPairByMeaningOrByAKeyAndNeverByAlphabet) {
  io::write_text(options_.table.file, simulate({}));
  options_.source.table = options_.table;
  const auto text = simulate(move_abroad());
  const auto run_with = [&](const char* yes, const char* no) {
    io::write_text(
        options_.table.file,
        std::regex_replace(std::regex_replace(text, std::regex("Yes"), yes), std::regex("No"), no));
    return accuracy(run_stations(options_), "entropy-density", true);
  };
  EXPECT_GT(run_with("TRUE", "FALSE"), 0.8);
  EXPECT_THAT([&] { run_with("Rain", "Sunny"); }, FailsWith("Sunny", "stations.source.classes"));
  options_.source.classes = {{"Rain", "Yes"}, {"Sunny", "Yes"}};
  EXPECT_THAT([&] { run_with("Rain", "Sunny"); }, FailsWith("one to one"));
  options_.source.classes["Sunny"] = "No";
  EXPECT_GT(run_with("Rain", "Sunny"), 0.8);
  options_.source.classes.clear();
  options_.table.label = {"rr", {1}};
  options_.source.table.label = {"Wet"};
  EXPECT_GT(run_with("Yes", "No"), 0.8);
}

TEST_F(Stations, TargetsInTheSourceFileAreLeftOutByNameOrByTheirRecords) {
  options_.source.table = {folder_ / "source.csv"};
  for (const auto& source : {Weather{.humidity_offset = 5}, Weather{{"A", "B", "C", "94120"}}}) {
    io::write_text(options_.source.table.file, simulate(source));
    const auto result = run();
    EXPECT_EQ(result.source_days, 3 * result.pool_days);
  }
  options_.targets = {};
  EXPECT_THAT([&] { run(); }, FailsWith("Every station of the source"));
}

TEST_F(Stations, ASavedModelPredictsTomorrowAsItDidWhenItWasTrained) {
  options_.test_from.reset();
  run();
  const auto model = output(kModelFile);
  options_.model = options_.output_dir / kModelFile;
  options_.table.label = {};
  const auto table = predict_tomorrow(options_);
  ASSERT_EQ(table.size(), 2);
  EXPECT_EQ(table[1][1], "2021-05-14");
  EXPECT_EQ(table[1].back(), "2021-05-15");
  const auto written = output(kTomorrowFile);
  EXPECT_THAT(output(kPredictionsFile), ::testing::EndsWith(written.substr(written.find('\n'))));
  EXPECT_TRUE(output(kModelFile) == model);

  options_.targets = {};
  io::write_text(options_.table.file, "Date,Location,Humidity\n2021-05-15,A,50\n");
  EXPECT_THAT([&] { predict_tomorrow(options_); }, FailsWith("needs 60 days"));
  io::write_text(options_.table.file, "Date,Location,rh\n2021-05-15,A,50\n");
  EXPECT_THAT([&] { predict_tomorrow(options_); }, FailsWith("none of the model's columns"));
}

TEST_F(Stations, TransferBeatsLearningFromFewLabels) {
  options_.budget = 0.02;
  const double with = accuracy(run(), "entropy-density");
  options_.transfer = false;
  EXPECT_GT(with, accuracy(run(), "entropy-density") + 0.05);
}

TEST_F(Stations, RainIsSeenComingFromANeighbour) {
  // Each pair shares its warmth, and the first one's humidity brings the second one's rain.
  std::string text = "Date,Location,Warmth,Humidity,Wet\n";
  const auto draws = at::randn({3 * kDays, 3}, keyed_generator(0, "pairs"));
  for (int i = 0; i < 3 * kDays; ++i) {
    const auto date = australis::to_string(parse_time("2020-01-01") + Hours(24 * (i / 3)));
    const auto warmth = draws[i][0].item<double>();
    const auto humidity = draws[i][1].item<double>();
    const auto own = draws[i][2].item<double>();
    const auto* wet = humidity > 0 ? "Yes" : "No";
    text += fmt::format("{},west{},{:.2f},{:.2f},\n", date, i % 3, warmth, humidity);
    text += fmt::format("{},east{},{:.2f},{:.2f},{}\n", date, i % 3, warmth, own, wet);
  }
  io::write_text(options_.table.file, text);
  options_.targets = {"east0"};
  EXPECT_GT(accuracy(run_stations(options_), "entropy-density"), 0.85);
  options_.neighbours = 0;
  EXPECT_LT(accuracy(run_stations(options_), "entropy-density"), 0.65);
}

TEST_F(Stations, AnotherFileTransfersThroughAMapOfColumns) {
  io::write_text(options_.table.file, simulate({}));
  options_.source.table = options_.table;
  const auto abroad = move_abroad();
  EXPECT_GT(accuracy(run(abroad), "entropy-density", true), 0.8);
  options_.source.columns["rh"] = "Humid";
  EXPECT_THAT([&] { run(abroad); }, FailsWith("no feature 'Humid'"));
  options_.source.columns.clear();
  EXPECT_THAT([&] { run(abroad); }, FailsWith("shares no feature"));
}

TEST_F(Stations, ASavedModelTransfersToOtherColumnsAndClasses) {
  run();
  options_.source.model = options_.output_dir / "station-model.safetensors";
  EXPECT_THAT([&] { run(); }, FailsWith("write over its input"));
  const auto abroad = move_abroad();
  options_.features.emplace_back("other");
  EXPECT_GT(accuracy(run(abroad), "entropy-density", true), 0.8);
  options_.table.label = {"rr", {2, 8}};
  const auto result = run(abroad);
  EXPECT_GT(accuracy(result, "all"), result.majority_accuracy + 0.1);
  options_.test_from = parse_time("2020-12-31");
  EXPECT_THAT([&] { run(abroad); }, FailsWith("learnt from days up to 2020-12-31"));
}

TEST_F(Stations, TargetsWithoutAnyLabelGetPredictionsAndDaysToLabel) {
  io::write_text(options_.table.file, simulate({}));
  options_.source.table = options_.table;
  options_.test_from.reset();
  auto abroad = move_abroad();
  abroad.labelled_days = 0;
  options_.rules = {Rule::entropy};
  EXPECT_TRUE(run(abroad).scores.empty());
  EXPECT_EQ(rows("predictions.csv"), kDays);
  EXPECT_EQ(rows("label-next.csv"), kDays / 20);
  const auto next = output("label-next.csv");
  EXPECT_NEAR(std::stod(next.substr(next.find(",0.") + 1)), 0.5, 0.05);
}

TEST_F(Stations, RefusesWhatCannotRun) {
  const auto good = options_;
  const auto refuses = [&](const auto&... words) {
    EXPECT_THAT([&] { run(); }, FailsWith(words...));
    EXPECT_FALSE(std::filesystem::exists(options_.output_dir));
    options_ = good;
  };
  options_.targets = {"Z"};
  refuses("no station 'Z'", "A, B, C");
  options_.targets = {"A", "B", "C", "=T, x"};
  refuses("The source has no labelled day");
  options_.test_from = parse_time("2030-01-01");
  refuses("stations.test_from", "2021-05-14");
  options_.table.label = {"Rain"};
  refuses("thresholds");
  options_.table.label = {"Rain", {2, 2}};
  refuses("must increase");
  options_.seeds = {1, 1};
  refuses("stations.seeds");
  options_.source.model = folder_ / "other.safetensors";
  weights::write_safetensors(options_.source.model, {{{"x", at::ones({1})}}});
  refuses("no station model");
}

// The rules differ by about as much as the seeds do, so this makes no claim for one over another.
TEST(RealStations, TheClassifierIsWellAboveTheCommonestAnswer) {
  const auto data = testing::test_data();
  if (!data) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  const auto result = run_stations({.table = {*data / "stations/weatherAUS.zip", {"RainTomorrow"}},
                                    .targets = {"Darwin", "Cairns", "Townsville", "Katherine"},
                                    .test_from = parse_time("2015-01-01"),
                                    .rules = {Rule::entropy_density},
                                    .seeds = {0}});
  EXPECT_NEAR(result.majority_accuracy, 0.763, 0.001);
  EXPECT_GE(accuracy(result, "entropy-density"), 0.835);
  EXPECT_GE(accuracy(result, "all"), 0.835);
}

}  // namespace
}  // namespace australis::stations

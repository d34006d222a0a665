#include "stations/inputs.h"

#include <ATen/ATen.h>

#include "australis/core/random.h"
#include "stations/classifier.h"
#include "support/support.h"

namespace australis::stations {
namespace {

using std::chrono::days;

const Day kFirstDay = std::chrono::year(2020) / 1 / 1;
constexpr int64_t kValue = kSeasonFeatures;
const Encoding kOneNumber{{.name = "Humidity"}};

// From (stations, days). NaN leaves the day out.
Records records_of(const at::Tensor& values) {
  Records records;
  records.columns = {{"Humidity"}};
  for (int64_t station = 0; station < values.size(0); ++station) {
    records.station_names.push_back(std::to_string(station));
    for (int64_t day = 0; day < values.size(1); ++day) {
      const auto value = values[station][day].item<float>();
      if (std::isnan(value)) continue;
      records.stations.push_back(station);
      records.days.push_back(kFirstDay + days(day));
      records.columns[0].values.push_back(value);
      records.labels.push_back(0);
    }
  }
  return records;
}

// The first station's samples, which must have every day.
at::Tensor samples_of(const at::Tensor& values, int64_t neighbours, Day test_from = Day::max()) {
  return make_inputs(records_of(values), kOneNumber, {1, neighbours}, test_from)
      .batch(at::arange(values.size(1)));
}

at::Tensor context(const at::Tensor& samples, Context which) {
  return samples.select(1, 1 + which).select(1, kValue);
}

double correlation(const at::Tensor& a, const at::Tensor& b) {
  return at::stack({a, b}).corrcoef()[0][1].item<double>();
}

// Station 2 has much of station 0's weather, and station 1 none.
at::Tensor three_stations() {
  auto values = at::randn({3, 730}, keyed_generator(0, "weather"));
  values[2] += values[0];
  return values;
}

TEST(Contexts, TheSeasonsMeanFollowsTheYear) {
  const auto year = (at::arange(730) / 365.0 * 6.283).sin().unsqueeze(0);
  const auto samples = samples_of(year + 1.5, 0);
  EXPECT_NEAR(context(samples, kStationMean)[0].item<double>(), 1.5, 0.01);
  EXPECT_LT((context(samples, kSeasonMean) - year[0] / year.std()).abs().max().item<double>(),
            0.25);
}

TEST(Inputs, AStationsDaysAreInItsOwnScale) {
  const auto values = 3 * three_stations() + 10;
  const auto days = samples_of(values, 0).select(1, 0).select(1, kValue);
  EXPECT_NEAR(days.mean().item<double>(), 0, 1e-4);
  EXPECT_NEAR(days.std().item<double>(), 1, 0.03);
}

TEST(Contexts, TheNeighbourIsTheStationWithLikeWeather) {
  const auto values = three_stations();
  EXPECT_GT(correlation(context(samples_of(values, 1), kNeighbours), values[2]), 0.98);
  EXPECT_FALSE(context(samples_of(values, 0), kNeighbours).any().item<bool>());
  EXPECT_FALSE(context(samples_of(values.slice(0, 0, 1), 8), kNeighbours).any().item<bool>());
}

TEST(Contexts, ANeighboursMissingDayIsNotFilledFromAnother) {
  const auto values = three_stations();
  values[2].slice(0, 100, 110).fill_(NAN);
  const auto silent = (context(samples_of(values, 1), kNeighbours) == 0).nonzero().flatten();
  EXPECT_TRUE(silent.equal(at::arange(100, 110))) << silent;
}

TEST(Contexts, NoStationsLaterDayReachesASample) {
  const auto values = three_stations();
  const Day test_from = kFirstDay + days(300);
  const auto before = samples_of(values, 1, test_from);
  // From here on station 1 would be the better neighbour.
  values.slice(1, 400).copy_(5 * values.slice(1, 400).index_select(0, at::tensor({0, 0, 1})));
  const auto after = samples_of(values, 1, test_from);
  EXPECT_TRUE(after.slice(0, 0, 400).equal(before.slice(0, 0, 400)));
  EXPECT_FALSE(context(after, kNeighbours)[400].equal(context(before, kNeighbours)[400]));
}

// Every later release must pass this with the same file. The figures are its own release's.
TEST(SavedModels, FormatVersionOnePredictsAsItDid) {
  const testing::TemporaryFolder folder;
  save_classifier(folder / "again",
                  load_classifier(testing::fixture("station-model-v1.safetensors")));
  const auto model = load_classifier(folder / "again");
  const auto squares = at::arange(200).square();
  const auto records = records_of(at::stack({squares % 23, (squares + 7) % 23 + 40}));
  const auto inputs =
      make_inputs(records, model.encoding, {model.window, 8, model.scales_by_station}, Day::max());
  const auto wet = predict(model, inputs, at::arange(397, 400)).probabilities.select(1, 1);
  EXPECT_TRUE(wet.allclose(at::tensor({0.7744, 0.9027, 0.1133}, at::kFloat), 0, 1e-4)) << wet;
}

}  // namespace
}  // namespace australis::stations

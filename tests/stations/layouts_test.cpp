// Layouts that users really have, each labelled as the run.yaml beside it asks.
#include "australis/stations/stations.h"
#include "support/support.h"

namespace australis::stations {
namespace {

using ::testing::ElementsAre;

TEST(StationLayouts, EachGivesItsDaysAndColumns) {
  const auto data = testing::test_data();
  if (!data) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  const auto run = [&](const char* folder, const Label& label) {
    return run_stations({.table = {.file = *data / "../faults" / folder / "a.csv",
                                   .label = label,
                                   .station = "none"},
                         .transfer = false});
  };
  EXPECT_EQ(run("station-missing-codes", {"PRCP", {0.04}}).pool_days, 299);
  EXPECT_EQ(run("station-trace", {"rain", {1}}).pool_days, 399);
  for (const auto& result :
       {run("station-split-date", {"rain", {1}}), run("station-long-form", {"value", {1}})}) {
    EXPECT_EQ(result.pool_days, 399);
    EXPECT_EQ(result.unlabelled_days, 1);
    EXPECT_THAT(result.features, ElementsAre("rain", "tmax"));
  }
}

}  // namespace
}  // namespace australis::stations

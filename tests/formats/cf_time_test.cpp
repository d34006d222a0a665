#include "formats/cf_time.h"

#include "support/support.h"

namespace australis::formats {
namespace {

using australis::testing::FailsWith;

TEST(CfTime, ReadsTheUnitsThatToolsWrite) {
  const std::tuple<const char*, double> spellings[]{
      {"hours since 1900-01-01 00:00:00.0", 1051902},
      {"seconds since 1970-01-01", 1577858400},
      {"nanoseconds since 1970-01-01T00:00:00+00:00", 1577858400e9},
      {"days since 2020-1-1 0:0:0 0:00", 0.2500001},
      {"Hour since 2020-01-01T00:00:00Z", 6},
      {"minutes since 2020-01-01 08:00 +02:00", 0},
      {"minutes since 2020-01-01 00:00:00 -5:30", 30},
      {"hours since 1-1-1 00:00:0.0", 17067072 + 26298 * 24 + 6},  // NCEP's 1948, and 72 years.
      {"day as %Y%m%d.%f", 20200101.25}};
  for (const auto& [units, value] : spellings) {
    EXPECT_EQ(TimeUnits(units, "standard")(value), parse_time("2020-01-01T06")) << units;
  }
  EXPECT_EQ(TimeUnits("days since 0001-01-01", "proleptic_gregorian")(737424),
            parse_time("2020-01-01"));
}

TEST(CfTime, RefusesWhatIsNotARealTime) {
  EXPECT_THAT([] { TimeUnits("months since 2020-01-01", ""); }, FailsWith("months since"));
  EXPECT_THAT([] { TimeUnits("days since 2020-02-30", ""); }, FailsWith("2020-02-30"));
  EXPECT_THAT([] { TimeUnits("days since 2020-01-01", "noleap"); }, FailsWith("noleap"));
  EXPECT_THAT([] { TimeUnits(std::string(1 << 20, ' '), ""); }, FailsWith("time units"));
  for (const double value : {9.97e36, -9.2e18, double{NAN}}) {
    EXPECT_EQ(TimeUnits("hours since 2020-01-01", "")(value), std::nullopt);
  }
}

}  // namespace
}  // namespace australis::formats

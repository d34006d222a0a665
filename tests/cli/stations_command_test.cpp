#include "australis/core/time.h"
#include "australis/io/files.h"
#include "australis/stations/stations.h"
#include "cli/command.h"
#include "support/support.h"

namespace australis::cli {
namespace {

using ::testing::HasSubstr;

TEST(StationsCommand, WritesCurvesAndARecordThatRepeatsTheRun) {
  if (!stations::reads_csv()) GTEST_SKIP() << "This build has no CSV reader.";
  const testing::TemporaryFolder folder;
  std::string days = "Date,Location,Rain\n";
  for (int i = 0; i < 400; ++i) {
    days += fmt::format("{},{},{}\n", to_string(parse_time("2020-01-01") + Hours(24 * (i / 2))),
                        i % 2 == 0 ? "A" : "<b>", i * i % 7);
  }
  io::write_text(folder / "days.csv", days);
  io::write_text(folder / "run.yaml",
                 "output_dir: out\nseed: 7\nstations: {file: days.csv, targets: <b>, test_from: "
                 "2020-06-01, label: {column: Rain, thresholds: [1]}}");
  const auto call = [&](const std::string& config, const char* change) {
    const std::array argv{"australis", "stations", config.c_str(), change};
    return run(argv.size(), argv.data());
  };
  io::write_text(folder / "out/stations.csv", "my own list of stations");
  ASSERT_EQ(call(folder / "run.yaml", "stations.rules=[core-set]"), 0);
  EXPECT_EQ(io::read_text(folder / "out/set-aside/stations.csv"), "my own list of stations");
  const auto scores = io::read_text(folder / "out/stations.csv");
  EXPECT_THAT(scores, HasSubstr("\ncore-set,7,0.2,"));
  EXPECT_THAT(io::read_text(folder / "out/stations.html"),
              ::testing::AllOf(HasSubstr("<svg"), HasSubstr("&lt;b&gt;")));
  ASSERT_EQ(call(folder / "out/resolved/stations.yaml", "-q"), 0);
  EXPECT_EQ(io::read_text(folder / "out/stations.csv"), scores);
  EXPECT_EQ(call(folder / "run.yaml", "stations.rules=[best]"), 2);
  EXPECT_EQ(call(folder / "run.yaml", "stations.targets=null"), 2);

  const auto model = "stations.model=" + (folder / "out/station-model.safetensors").string();
  ASSERT_EQ(call(folder / "run.yaml", model.c_str()), 0);
  EXPECT_THAT(io::read_text(folder / "out/tomorrow.csv"), HasSubstr(",2020-07-19\n"));
  EXPECT_EQ(io::read_text(folder / "out/stations.csv"), scores);
  EXPECT_EQ(call(folder / "run.yaml", "stations.test_from=null"), 0);
}

}  // namespace
}  // namespace australis::cli

#include <ATen/ATen.h>
#include <zip.h>

#include <regex>

#include "australis/io/files.h"
#include "stations/inputs.h"
#include "stations/metrics.h"
#include "support/support.h"

namespace australis::stations {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::IsNan;

const std::string kClean =
    "Date,Location,Rain,Sky,Wet\n"
    "2020-01-01,Kisumu,0.5,clear,No\n"
    "2020-01-02,Kisumu,NA,dull,Yes\n"
    "2020-01-04,Kisumu,12,clear,NA\n"
    "2020-01-05,Kisumu,1,NA,No\n"
    "2020-01-06,Nyeri,3,dull,Yes\n";

std::string changed(const std::string& pattern, const std::string& replacement,
                    const std::string& text = kClean) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

class Reading : public ::testing::Test {
 protected:
  Records read(const std::string& text, const ColumnChoice& choice = {}) {
    io::write_text(table_.file, text);
    return read_records(table_, choice);
  }

  static void expect_clean(const Records& records) {
    EXPECT_THAT(records.stations, ElementsAre(0, 0, 0, 0, 1));
    EXPECT_EQ(to_string(records.days.at(2)), "2020-01-04");
    ASSERT_EQ(records.columns.size(), 2);
    EXPECT_THAT(records.columns[0].values, ElementsAre(0.5, IsNan(), 12, 1, 3));
    EXPECT_THAT(records.columns[1].values, ElementsAre(0, 1, 0, IsNan(), 1));
    EXPECT_THAT(records.labels, ElementsAre(0, 1, -1, 0, 1));
  }

  testing::TemporaryFolder folder_;
  Table table_{folder_ / "days.csv", {"Wet"}};
};

TEST_F(Reading, FilesAsPeopleSaveThemGiveTheSameRecords) {
  const auto semicolons = changed(",", ";");
  for (const auto& text :
       {kClean, "\xEF\xBB\xBF" + changed("\n", "\r\n"), changed("\n", "\r"), changed(",", "\t"),
        semicolons, changed("\\.", ",", semicolons), changed(",", " , "), changed("\n", ",\n"),
        changed("[^,\n]+", "\"$&\""), "Update, 2020\n\n" + kClean + "\n  \n,,,,\n", kClean + kClean,
        changed("-", "/"), changed("(\\d),([KN][iy])", "$1 09:00,$2"),
        changed("Kisumu,NA", "KISUMU,-999.0"), changed("NA", ""), changed("NA", "#N/A"),
        changed("Date,Location", "date,LOCATION"), changed("0\\.5", "+5e-1"),
        changed("\n(.*\n)(.*\n)([^]*)", "\n$3$2$1")}) {
    SCOPED_TRACE(text);
    expect_clean(read(text));
  }
}

TEST_F(Reading, AStationIsOneHoweverItsNameIsTyped) {
  for (const auto* name : {"Kisumu.", "Ki-sumu", "KISUM\u00da", "Kisumu\u0301", "\uff2bisumu",
                           "Kisumu\u00a0", "\u200bKisumu", "Kisu\tmu", "Kisumu\x1a"}) {
    SCOPED_TRACE(name);
    expect_clean(read(changed("Kisumu,NA", std::string(name) + ",NA")));
  }
}

TEST(Names, SignsDecimalsAndVowelMarksStillDiffer) {
  for (const auto& [one, other] : {std::pair{"A-", "A"},
                                   {"-RA", "RA"},
                                   {"1.5", "15"},
                                   {"T-1", "T1"},
                                   {"\u0915\u093f", "\u0915\u0941"}}) {
    EXPECT_NE(folded(one), folded(other));
  }
}

TEST_F(Reading, DatesOfAnotherFormNeedItsFormat) {
  const auto text = changed("(\\d+)-(\\d+)-(\\d+)", "$3/$2/$1");
  EXPECT_THAT([&] { read(text); }, FailsWith("row 3", "02/01/2020", "stations.date_format"));
  table_.date_format = "%d/%m/%Y";
  expect_clean(read(text));
  EXPECT_THAT([&] { read(changed("2020", "20", text)); }, FailsWith("01/01/20"));
}

TEST_F(Reading, AZipGivesItsTableUnlessItIsDamaged) {
  table_.file = folder_ / "days.zip";
  auto* archive = zip_open(table_.file.c_str(), ZIP_CREATE, nullptr);
  for (const auto* name : {"__MACOSX/._days.csv", "days.csv"}) {
    const auto entry =
        zip_file_add(archive, name, zip_source_buffer(archive, kClean.data(), kClean.size(), 0), 0);
    zip_set_file_compression(archive, entry, ZIP_CM_STORE, 0);
  }
  ASSERT_EQ(zip_close(archive), 0);
  expect_clean(read_records(table_, {}));
  auto bytes = io::read_text(table_.file);
  bytes[bytes.rfind("0.5")] = '7';
  EXPECT_THAT([&] { read(bytes); }, FailsWith("damaged"));
  EXPECT_THAT([&] { read(bytes.substr(0, 100)); }, FailsWith("truncated"));
}

TEST_F(Reading, FaultsAreNamedWithTheirRow) {
  const auto refuses = [&](const std::string& text, const auto&... words) {
    EXPECT_THAT([&] { read(text); }, FailsWith("days.csv", words...));
  };
  refuses("Title\n" + changed("No\n", "No\n\n \n", changed(",12,", ",wet,")), "row 7", "Rain",
          "wet", "stations.missing");
  refuses(changed(",12,", ",\"1,200\","), "row 4", "thousands");
  refuses(changed(",12,", ",inf,"), "row 4");
  refuses(changed(",12,", ",1,2,"), "row 4", "expected 5 cells");
  refuses(changed("01-05", "01-04"), "rows 4 and 5", "Kisumu on 2020-01-04");
  refuses(changed("01-05", "02-30"), "row 5", "2020-02-30");
  refuses(changed("Nyeri", ""), "row 6", "station");
  refuses(changed("Nyeri", "Ny\xE9ri"), "UTF-8");
  refuses(changed("Sky", "RAIN"), "two columns");
  refuses(changed("Wet", "Damp"), "'Wet'", "Damp");
  refuses(changed("Date", "Day"), "stations.date");
  refuses("Date,Location,Wet", "no records");
  refuses("", "header");
  expect_clean(read(changed("Kisumu,NA", "Kisumu,gap"), {.missing = {"gap"}}));
}

TEST_F(Reading, ThresholdsLabelOnlyDaysThatHaveATomorrowAtTheSameStation) {
  table_.label = {"Rain", {0.1, 1}};
  const auto records = read(changed("Kisumu,NA", "Kisumu,0.1") + "2020-01-07,Nyeri,1.1,dull,No\n");
  EXPECT_THAT(records.labels, ElementsAre(0, -1, 1, -1, 2, -1));
  EXPECT_THAT(records.classes, ElementsAre("up to 0.1", "over 0.1 up to 1", "over 1"));
}

TEST_F(Reading, AWindowHoldsItsOwnStationsDaysUpToItsOwn) {
  const auto inputs = make_inputs(read(kClean), {}, {.window = 3}, Day::max());
  // Row 5 is a missing day.
  const auto expected = at::tensor({5, 5, 0, 5, 0, 1, 1, 5, 2, 5, 2, 3, 5, 5, 4}, at::kLong);
  EXPECT_TRUE(inputs.windows.slice(1, 0, 3).flatten().equal(expected)) << inputs.windows;
  EXPECT_TRUE(inputs.tomorrows.equal(at::tensor({1, 5, 3, 5, 5}, at::kLong))) << inputs.tomorrows;
  EXPECT_FALSE(inputs.features[5].any().item<bool>());
}

TEST(Metrics, MatchAWorkedExample) {
  const auto yes = at::tensor({0.9F, 0.6F, 0.2F, 0.4F, 0.1F});
  const auto two = measure(at::stack({1 - yes, yes}, 1), at::tensor({1, 0, 1, 1, 0}, at::kLong));
  EXPECT_DOUBLE_EQ(two.accuracy, 0.4);
  EXPECT_DOUBLE_EQ(two.precision, 0.5);
  EXPECT_DOUBLE_EQ(two.recall, 1.0 / 3);
  EXPECT_DOUBLE_EQ(two.f1, 0.4);
  EXPECT_NEAR(two.brier, (0.01 + 0.36 + 0.64 + 0.36 + 0.01) / 5, 1e-7);

  const auto answers = at::one_hot(at::tensor({0, 0, 1, 1}, at::kLong), 4).to(at::kFloat);
  const auto many = measure(answers, at::tensor({0, 0, 1, 2}, at::kLong));
  EXPECT_DOUBLE_EQ(many.precision, 0.5);
  EXPECT_DOUBLE_EQ(many.recall, 2.0 / 3);
  EXPECT_DOUBLE_EQ(many.brier, 0.25);
}

}  // namespace
}  // namespace australis::stations

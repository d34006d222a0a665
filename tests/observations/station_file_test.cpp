#include "australis/observations/station_file.h"

#include <cmath>

#include "australis/io/deflate.h"
#include "australis/io/files.h"
#include "support/support.h"

namespace australis::observations {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::IsNan;

class Records : public ::testing::Test {
 protected:
  StationFile open(const std::string& text) {
    io::write_text(table_.file, text);
    return StationFile(table_);
  }

  std::string first_day(const std::string& text) { return to_string(open(text).rows().days[0]); }

  // How many values are impossible, of 300 usual ones and then `count` of `extra`.
  int64_t impossible(const std::string& name, double (*usual)(int), const char* extra, int count) {
    std::string text = "date," + name + "\n";
    for (int i = 0; i < 300 + count; ++i) {
      text += to_string(Day(std::chrono::days(i))) + "," +
              (i < 300 ? fmt::format("{:.1f}", usual(i)) : extra) + "\n";
    }
    return open(text).read(name).impossible;
  }

  testing::TemporaryFolder folder_;
  Table table_{.file = folder_ / "days.csv", .station = "none", .section = "stations"};
};

TEST_F(Records, ADateWithOneReadingNeedsNoFormat) {
  for (const std::string date :
       {"13/09/2020", "9/13/2020 6:00 AM", "13.9.2020", "13-Sep-2020", "13SEP2020", "2020-Sep-13",
        "Sept 13, 2020", "Sunday, 13th September 2020", "2020-09-13T00:00:00+03:00"}) {
    EXPECT_EQ(first_day("date;x\n" + date + ";1\n"), "2020-09-13") << date;
  }
  EXPECT_EQ(first_day("date,x\n01/02/2020,1\n13/02/2020,1\n"), "2020-02-01");
  EXPECT_EQ(first_day("date,x\n01/02/2020,1\n01/13/2020,1\n"), "2020-01-02");
}

TEST_F(Records, ADateWithTwoReadingsIsRefused) {
  EXPECT_THAT([&] { open("date,x\n01.02.2020,1\n"); },
              FailsWith("day or the month first", "stations.date_format", "%d.%m.%Y"));
  EXPECT_THAT([&] { open("date,x\n13/02/2020,1\n02/14/2020,1\n"); }, FailsWith("row 3", "alike"));
  EXPECT_THAT([&] { open("date,x\n2020-01-02,1\n13/02/2020,1\n"); }, FailsWith("row 3", "alike"));
  EXPECT_THAT([&] { open("date,x\n13-Feb-20,1\n"); }, FailsWith("year in full", "date_format"));
}

TEST_F(Records, ADateMayBeSplitOverColumns) {
  for (const auto* text : {"Day,Month,Year,x\n1,2,2020,1\n", "YEAR,MO,DY,x\n2020.0,Feb,1,1\n",
                           "Year,Month,Date,x\n2020,2,1,1\n", "YEAR,DOY,x\n2020,32,1\n"}) {
    EXPECT_EQ(first_day(text), "2020-02-01") << text;
    EXPECT_THAT(open(text).columns(), ElementsAre("x"));
  }
  EXPECT_THAT([&] { open("year,doy,x\n2021,366,1\n"); }, FailsWith("row 2", "2021 366"));
  table_.date = {"an", "jour"};
  table_.date_format = "%Y %j";
  EXPECT_EQ(first_day("jour,an,x\n32,2020,1\n"), "2020-02-01");
}

TEST_F(Records, EachElementOfTheLongFormIsAColumn) {
  table_.station = "";
  const std::string text =
      "Station,element,date,value,unit\n"
      "A,tmax,2020-01-01 18:00,25,C\nA,PRECIP,2020-01-01 06:00,T,mm\nB,precip,2020-01-02,3,mm\n";
  const auto file = open(text);
  EXPECT_THAT(file.rows().stations, ElementsAre(0, 1));
  EXPECT_THAT(file.columns(), ElementsAre("PRECIP", "tmax"));
  EXPECT_THAT(file.read("tmax").values, ElementsAre(25, IsNan()));
  EXPECT_THAT(file.read(file.find("value", "a key")).values, ElementsAre(0, 3));
  EXPECT_THAT([&] { open(text + "A,tmax,2020-01-01,26,C\n"); }, FailsWith("rows 2 and 5", "tmax"));
  EXPECT_THAT([&] { open(text + "B,tmax,2020-01-02,80,F\n"); }, FailsWith("row 5", "one unit"));
  EXPECT_THAT([&] { open(text + "A,rain,2020-01-02,1,mm\n").find("value", "a key"); },
              FailsWith("a key", "PRECIP, rain, tmax"));
}

TEST_F(Records, ATraceIsZeroOnlyInAnAmount) {
  const auto file = open(
      "date,rain,gauge,tmax,flag\n2020-01-01,Tr.,T,T,T\n2020-01-02,<0.1,0,25,T\n"
      "2020-01-03,TRACE,4,26,T\n2020-01-04,2,0,27,F\n2020-01-05,TR,0,28,T\n2020-01-06,1,0,29,T\n");
  EXPECT_THAT(file.read("rain").values, ElementsAre(0, 0, 0, 2, 0, 1));
  EXPECT_THAT(file.read("gauge").values, ElementsAre(0, 0, 4, 0, 0, 0));
  EXPECT_THAT(file.read("flag").words, ElementsAre("F", "T"));
  EXPECT_THAT([&] { file.read("tmax"); }, FailsWith("row 2", "tmax"));
  table_.missing = {"T"};
  EXPECT_THAT(open("date,rain\n2020-01-01,T\n2020-01-02,1\n").read("rain").values,
              ElementsAre(IsNan(), 1));
}

TEST_F(Records, ARowOfUnitsIsNoRecord) {
  const std::string heading = "date,rain,rh\nyyyy-mm-dd,0.1 mm,1\n";
  EXPECT_THAT(open(heading + "2020-01-01,4,1\n" + heading + "2020-01-02,5,1\n").read("rain").values,
              ElementsAre(4, 5));
  EXPECT_THAT([&] { open("date,rain\n,4\n2020-01-02,5\n"); }, FailsWith("row 2"));
}

TEST_F(Records, GzipIsReadWholeOrRefused) {
  using namespace std::string_literals;
  // Each is a gzip file of a header and one day.
  const auto first =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x49\x2c\x49\xd5\xa9\xe0\x32\x32\x30"
      "\x32\xd0\x35\x30\x04\x22\x1d\x43\x2e\x00\x0c\xe0\xe3\xea\x14\x00\x00\x00"s;
  const auto second =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x49\x2c\x49\xd5\xa9\xe0\x32\x32\x30"
      "\x32\xd0\x35\x30\xd4\x35\x30\xd2\x31\xe2\x02\x00\x21\x1c\x7b\xd3\x14\x00\x00\x00"s;
  EXPECT_THAT(open(first + second).read("x").values, ElementsAre(1, 2));
  EXPECT_THAT([&] { open(first + second.substr(0, 25)); }, FailsWith("days.csv", "truncated"));
  EXPECT_THAT([&] { io::gunzip(first + second, 30); }, FailsWith("limit of 30"));
}

TEST_F(Records, TextThatIsNotUtf8IsRefusedAsSuch) {
  EXPECT_THAT([&] { open("date,x\n2020-01-01,\xb0\n"); }, FailsWith("line 2", "expected UTF-8"));
  EXPECT_THAT([&] { open(std::string("d\0a\0t\0e\0", 8)); }, FailsWith("expected UTF-8"));
}

TEST_F(Records, CodesAreMissingAndExtremesAreNot) {
  const auto rain = [](int i) { return i % 3 == 0 ? 0.4 * i : 0; };
  const auto warmth = [](int i) { return 25 + 8 * std::sin(i); };
  const auto pressure = [](int i) { return 1011 + 3 * std::sin(i); };
  for (const auto* name : {"rain", "gauge"}) {
    for (const auto* code : {"-1", "-999", "99.99", "999.9", "8888"}) {
      EXPECT_EQ(impossible(name, rain, code, 1), 1) << name << " " << code;
    }
    EXPECT_EQ(impossible(name, rain, "99.9", 20), 20);
    EXPECT_EQ(impossible(name, rain, "500", 20), 20);
    EXPECT_EQ(impossible(name, rain, "99.9", 1), 0);
    EXPECT_EQ(impossible(name, rain, "650.2", 1), 0);
  }
  EXPECT_EQ(impossible("rain", rain, "5000", 1), 1);
  EXPECT_EQ(impossible("tmax", warmth, "99.9", 1), 1);
  EXPECT_EQ(impossible("tmax", warmth, "-50", 3), 3);
  EXPECT_EQ(impossible("tmax", warmth, "-2.5", 1), 0);
  EXPECT_EQ(impossible("pressure", pressure, "999.9", 1), 0);
  EXPECT_EQ(impossible("pressure", pressure, "0", 2), 2);
}

TEST(RealRecords, NoValueIsTakenForACode) {
  const auto data = testing::test_data();
  if (!data) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  for (const auto& [name, columns] :
       {std::pair("stations/weatherAUS.zip", 21), {"stations/europe/daily.csv.gz", 3}}) {
    const StationFile file({*data / name});
    EXPECT_EQ(file.columns().size(), columns);
    for (const auto& column : file.columns()) EXPECT_EQ(file.read(column).impossible, 0) << column;
  }
}

}  // namespace
}  // namespace australis::observations

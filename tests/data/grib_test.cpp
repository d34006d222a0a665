#include <eccodes.h>

#include <fstream>

#include "australis/data/describe.h"
#include "australis/data/forecasts.h"
#include "australis/io/files.h"
#include "samples.h"

namespace australis::data {
namespace {

using australis::testing::test_data;
using ::testing::HasSubstr;

using Keys = std::vector<std::pair<const char*, nlohmann::json>>;

// Appends a message on 3 by 4 cells, and returns its values as ecCodes decodes them.
at::Tensor append(const std::filesystem::path& path, int edition, const Keys& keys,
                  const at::Tensor& values) {
  codes_handle* handle = codes_grib_handle_new_from_samples(
      nullptr, fmt::format("regular_ll_sfc_grib{}", edition).c_str());
  Keys all{{"Ni", 4},
           {"Nj", 3},
           {"dataDate", 20200101},
           {"dataTime", 0},
           {"shortName", "2t"},
           {"latitudeOfFirstGridPointInDegrees", 2},
           {"latitudeOfLastGridPointInDegrees", 0},
           {"longitudeOfFirstGridPointInDegrees", 358},
           {"longitudeOfLastGridPointInDegrees", 1}};
  all.insert(all.end(), keys.begin(), keys.end());
  for (const auto& [key, value] : all) {
    const auto text = value.is_string() ? value.get<std::string>() : "";
    size_t size = text.size();
    EXPECT_EQ(text.empty() ? codes_set_long(handle, key, value)
                           : codes_set_string(handle, key, text.c_str(), &size),
              0)
        << key;
  }
  auto numbers = values.to(at::kDouble).clone();
  size_t size = 12;
  EXPECT_EQ(codes_set_double_array(handle, "values", numbers.data_ptr<double>(), size), 0);
  codes_get_double_array(handle, "values", numbers.data_ptr<double>(), &size);
  const void* message = nullptr;
  codes_get_message(handle, &message, &size);
  std::ofstream(path, std::ios::binary | std::ios::app)
      .write(static_cast<const char*>(message), size);
  codes_handle_delete(handle);
  return numbers.to(at::kFloat).view({3, 4});
}

at::Tensor read(const std::string& variable, const std::filesystem::path& path) {
  const auto data = open_dataset(only(variable, path));
  EXPECT_EQ(data->grid(), Grid::regular({2, 0, -2, 1}, 1));
  return data->read(data->times()).squeeze(1);
}

TEST(Grib, OurUnpackingAndDatesAgreeWithEccodes) {
  for (const int edition : {1, 2}) {
    const TemporaryFolder folder;
    std::vector<at::Tensor> expected;
    std::vector<Time> times;
    for (const int bits : {3, 8, 12, 16, 24, 31}) {
      const int year = 1997 + std::ssize(times);
      times.push_back(parse_time(fmt::format("{}-12-31T18", year)));
      expected.push_back(append(folder / "a.grib", edition,
                                {{"shortName", "10u"},
                                 {"dataDate", year * 10000 + 1231},
                                 {"dataTime", 1800},
                                 {"decimalScaleFactor", bits % 3},
                                 {"bitsPerValue", bits}},
                                10 * at::randn(12)));
    }
    EXPECT_TRUE(at::allclose(read("10u", folder / "a.grib"), at::stack(expected), 1e-6, 1e-6));
    EXPECT_EQ(open_dataset(only("10u", folder / "a.grib"))->times(), times);
  }
}

TEST(Grib, AnyScanningOrderGivesTheSameGrid) {
  const TemporaryFolder folder;
  const auto values = 280 + at::arange(12).view({3, 4});
  append(folder / "a.grib", 2,
         {{"jScansPositively", 1},
          {"latitudeOfFirstGridPointInDegrees", 0},
          {"latitudeOfLastGridPointInDegrees", 2}},
         values.flip(0));
  append(folder / "a.grib", 1,
         {{"dataTime", 600},
          {"iScansNegatively", 1},
          {"longitudeOfFirstGridPointInDegrees", 1},
          {"longitudeOfLastGridPointInDegrees", -2}},
         values.flip(1));
  append(folder / "a.grib", 2, {{"dataTime", 1200}, {"jPointsAreConsecutive", 1}},
         values.t().contiguous());
  EXPECT_TRUE(at::allclose(read("2t", folder / "a.grib"), values.to(at::kFloat).expand({3, 3, 4})));
}

TEST(Grib, ABitmapGivesNan) {
  const TemporaryFolder folder;
  append(folder / "a.grib", 2, {{"bitmapPresent", 1}},
         (280 + at::arange(12)).index_fill(0, at::tensor(int64_t{5}), 9999));
  EXPECT_TRUE(read("2t", folder / "a.grib").isnan().flatten().equal(at::arange(12) == 5));
}

TEST(Grib, PrecipitationIsSummedByItsStatedSteps) {
  const TemporaryFolder folder;
  const auto rain = [&](const char* name, int edition, const std::string& steps, double amount) {
    append(folder / name, edition,
           {{"stepType", "accum"}, {"shortName", "tp"}, {"stepRange", steps}},
           at::full(12, amount));
  };
  for (int hour = 0; hour < 6; ++hour)
    rain("era5.grib", 1, fmt::format("{}-{}", hour, hour + 1), 0.001);
  EXPECT_TRUE(at::allclose(read("tp", folder / "era5.grib"), at::full({1, 3, 4}, 0.006)));

  rain("ifs.grib", 2, "0-6", 0.25);
  rain("ifs.grib", 2, "0-12", 0.375);
  const auto forecasts = open_forecasts(only("tp", folder / "ifs.grib"));
  const auto amounts = forecasts->read(kNewYear, forecasts->times(kNewYear)).amax({1, 2, 3});
  EXPECT_TRUE(at::allclose(amounts, at::tensor({0.25F, 0.125F})));
}

TEST(Grib, EnsemblesAreReadOnlyAsForecastsAndDamageIsRefused) {
  const TemporaryFolder folder;
  for (const int member : {1, 2}) {
    append(folder / "a.grib", 2,
           {{"productDefinitionTemplateNumber", 1}, {"perturbationNumber", member}},
           at::full(12, 280 + member));
  }
  EXPECT_THAT([&] { read("2t", folder / "a.grib"); }, FailsWith("2 ensemble members"));
  const auto ensemble = open_forecasts(only("2t", folder / "a.grib"));
  ASSERT_EQ(ensemble->members(), 2);
  EXPECT_EQ(ensemble->read_member(kNewYear, std::vector{kNewYear}, 1).max().item<float>(), 282);
  std::filesystem::resize_file(folder / "a.grib",
                               std::filesystem::file_size(folder / "a.grib") - 9);
  EXPECT_THAT([&] { read("2t", folder / "a.grib"); }, FailsWith("a.grib", "truncated"));
  append(folder / "b.grib", 2, {{"gridType", "rotated_ll"}}, at::full(12, 280));
  EXPECT_THAT([&] { read("2t", folder / "b.grib"); },
              FailsWith("rotated_ll", "latitude and longitude"));
}

TEST(Grib, ASectionThatOverrunsItsMessageIsRefused) {
  const TemporaryFolder folder;
  append(folder / "a.grib", 1, {}, 280 + at::arange(12));
  auto message = io::read_text(folder / "a.grib");
  message[8 + message[10]] = 100;  // The top byte of the grid section's length.
  io::write_text(folder / "a.grib", message);
  EXPECT_THAT([&] { read("2t", folder / "a.grib"); }, FailsWith("a.grib", "damaged"));
}

TEST(Grib, RealFilesGiveTheirKnownRanges) {
  if (!test_data()) GTEST_SKIP() << "AUSTRALIS_TEST_DATA is not set.";
  const auto folder = *test_data() / "formats";
  const std::tuple<std::string, std::string, double, double> readings[]{
      {"era5_surface_western_usa.grib", "2t", 250.75, 301.02},
      {"opendata_grib2_ccsds_2t_msl.grib2", "msl", 94984, 104120},
      {"gh850_repacked_ccsds.grib2", "z", 926.05 * 9.80665, 1678.1 * 9.80665}};
  for (const auto& [name, variable, low, high] : readings) {
    const auto description = describe({{folder / name}});
    const auto& found = description.at("variables").at(variable);
    EXPECT_NEAR(found.at("min").get<double>(), low, 5e-5 * low) << name;
    EXPECT_NEAR(found.at("max").get<double>(), high, 5e-5 * high) << name;
    EXPECT_EQ(description.at("problems").dump(), "[]") << name;
  }
  DataOptions decametres{
      {folder / "opendata_grib2_gh850_decametres.grib2"}, {}, {{}, {"z"}, {}, {850}}};
  decametres.forecasts_as_analyses = true;
  EXPECT_THAT(describe(decametres)["problems"].dump(), HasSubstr("impossible values"));
  EXPECT_THAT([&] { corner(*open_dataset(decametres)); },
              FailsWith("impossible values", "z at 850 hPa"));
}

TEST(Grib, LabelsOfPrecipitationAreHeldAgainstItsValues) {
  const TemporaryFolder folder;
  const auto write = [&](const char* name, const Keys& more, bool running, const auto& amount) {
    for (int hour = 1; hour <= 12; ++hour) {
      auto keys = more;
      keys.insert(keys.end(), {{"stepType", "accum"},
                               {"shortName", "tp"},
                               {"stepRange", fmt::format("{}-{}", running ? 0 : hour - 1, hour)}});
      append(folder / name, 1, keys, at::full(12, 1e-3 * amount(hour)));
    }
    return [path = folder / name] { return read("tp", path); };
  };
  const auto land =
      write("land.grib", {{"setLocalDefinition", 1}, {"marsClass", "l5"}}, false, std::identity());
  EXPECT_TRUE(at::allclose(land(), at::full({7, 3, 4}, 0.006)));
  EXPECT_THAT(write("totals.grib", {}, false, std::identity()), FailsWith("only rise"));
  EXPECT_THAT(write("amounts.grib", {}, true, [](int hour) { return hour * hour % 7; }),
              FailsWith("falls from one step to the next"));
}

TEST(Grib, MeanRatesAreSummedByTheirRanges) {
  const TemporaryFolder folder;
  // As GFS has them: the means since the last multiple of 6 hours, beside the rates at instants.
  for (const auto& [steps, rate] : {std::pair("0-3", 1.0), {"0-6", 2.0}, {"6-9", 4.0}}) {
    const Keys prate{{"discipline", 0},
                     {"parameterCategory", 1},
                     {"parameterNumber", 7},
                     {"typeOfLevel", "surface"}};
    auto mean = prate;
    mean.insert(mean.end(), {{"stepType", "avg"}, {"stepRange", steps}});
    append(folder / "a.grib", 2, mean, at::full(12, rate / 3600));
    auto instant = prate;
    instant.emplace_back("step", steps[2] - '0');
    append(folder / "a.grib", 2, instant, at::zeros(12));
  }
  EXPECT_TRUE(
      at::allclose(read("tp", folder / "a.grib").amax({1, 2}), at::tensor({0.012F, 0.021F})));
}

TEST(Grib, EveryFieldOfAMessageIsRead) {
  const TemporaryFolder folder;
  const auto gap = [](const at::Tensor& values) {
    return values.index_fill(0, at::tensor(int64_t{5}), 9999);
  };
  append(folder / "u", 2, {{"shortName", "10u"}, {"bitmapPresent", 1}}, gap(at::arange(12)));
  append(folder / "v", 2, {{"shortName", "10v"}, {"bitmapPresent", 1}}, gap(-at::arange(12)));
  auto message = io::read_text(folder / "u");
  message.resize(message.size() - 4);
  const auto second = io::read_text(folder / "v");
  for (size_t offset = 16; offset + 4 < second.size(); offset += second[offset + 3]) {
    // The second field takes the first one's grid and bitmap.
    if (second[offset + 4] == 6) {
      message += std::string{0, 0, 0, 6, 6, static_cast<char>(254)};
    } else if (second[offset + 4] >= 4) {
      message += second.substr(offset, second[offset + 3]);
    }
  }
  message += "7777";
  message[14] = static_cast<char>(message.size() / 256);
  message[15] = static_cast<char>(message.size() % 256);
  io::write_text(folder / "a.grib", message);
  const auto expected = at::arange(12.0).index_fill(0, at::tensor(int64_t{5}), NAN).view({1, 3, 4});
  EXPECT_TRUE(at::allclose(read("10u", folder / "a.grib"), expected, 0, 1e-3, true));
  EXPECT_TRUE(at::allclose(read("10v", folder / "a.grib"), -expected, 0, 1e-3, true));
}

}  // namespace
}  // namespace australis::data

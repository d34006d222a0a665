#include "australis/formats/field.h"
#include "australis/io/deflate.h"
#include "australis/io/files.h"
#include "formats/zarr/blosc_chunk.h"
#include "formats/zarr/zarr_metadata.h"
#include "samples.h"
#include "support/http_server.h"

namespace australis::data {
namespace {

namespace fs = std::filesystem;
using australis::testing::HttpRequest;
using australis::testing::HttpServer;
using australis::testing::reply_from;
using ::testing::ElementsAre;

// One chunk as WeatherBench 2 has them: 13 global levels, from the south.
TEST(Zarr, ABoxTakesUnderThirtyPercentOfItsChunks) {
  const TemporaryFolder folder;
  const auto levels = Layout().levels;
  const auto values = 250 + at::rand({1, 13, 721, 1440}).mul_(1024).round_() / 64;
  auto sample = coordinates({0});
  sample["lat"].values = at::linspace(-90, 90, 721);
  sample["lon"].values = at::arange(1440) / 4;
  sample["level"] = {{"level"}, at::tensor(levels).to(at::kDouble)};
  sample["temperature"] = {{"time", "level", "lat", "lon"}, values};
  write_zarr(folder / "a.zarr", sample);

  const HttpServer server(
      [&](const HttpRequest& request) { return reply_from(request, folder.path()); });
  const auto data = open_dataset(
      {{server.url("/a.zarr/")}, Box{-22, -37.75, 15.25, 35}, {{}, {"t"}, {}, levels}});
  const auto estimate = data->stored_bytes(data->times());
  const auto before = server.body_bytes_sent();
  EXPECT_TRUE(data->read(data->times()).equal(Window{209, 61, 64, 80}.of(values).flip(2)));
  EXPECT_EQ(server.body_bytes_sent() - before, estimate);
  const double share = 1.0 * estimate / fs::file_size(folder / "a.zarr/temperature/0.0.0.0");
  RecordProperty("share", std::to_string(share));
  EXPECT_LT(share, 0.3);
}

TEST(Zarr, AMissingOrTruncatedChunkIsRefused) {
  const TemporaryFolder folder;
  write_zarr(folder / "a.zarr", surface("t2m", {0, 6, 12}, {280, 281, 282}));
  const HttpServer server(
      [&](const HttpRequest& request) { return reply_from(request, folder.path()); });
  EXPECT_THAT(corner(*open_dataset(only("2t", server.url("/a.zarr")))), ElementsAre(280, 281, 282));
  fs::remove(folder / "a.zarr/t2m/1.0.0");
  fs::resize_file(folder / "a.zarr/t2m/2.0.0", 20);
  for (const auto& location : {server.url("/a.zarr"), (folder / "a.zarr").string()}) {
    const auto data = open_dataset(only("2t", location));
    const std::span times(data->times());
    EXPECT_THROW(data->read(times.subspan(1, 1)), formats::MissingChunk);
    EXPECT_THAT([&] { data->read(times.subspan(1, 1)); }, FailsWith("t2m/1.0.0", "missing"));
    EXPECT_THAT([&] { data->read(times.last(1)); }, FailsWith("t2m/2.0.0", "truncated"));
  }
  EXPECT_THAT([&] { open_dataset(only("2t", server.url("/b.zarr"))); },
              FailsWith("b.zarr", "not a Zarr store"));
}

TEST(Zarr, TimesOutsideTheFilledPartAreLeftOut) {
  const TemporaryFolder folder;
  write_zarr(folder / "a.zarr", surface("t2m", {-1, 0, 23, 24}, {NAN, 280, 281, NAN}));
  io::write_text(folder / "a.zarr/.zattrs",
                 R"({"valid_time_start": "2020-01-01", "valid_time_stop": "2020-01-01"})");
  EXPECT_THAT(corner(*open_dataset(only("2t", folder / "a.zarr"))), ElementsAre(280, 281));
}

TEST(Zarr, MetadataIsBounded) {
  EXPECT_EQ(formats::parse_zarr_json(R"({"a": [NaN, -Infinity, "NaN\""]})").dump(),
            R"({"a":[null,null,"NaN\""]})");
  EXPECT_THAT([] { formats::parse_zarr_json(std::string(100'000, '[')); }, FailsWith("32 levels"));
  EXPECT_THAT([] { formats::parse_zarr_json(R"({"shape": [1)"); }, FailsWith("truncated"));
  const auto layout = [](const std::string& rest) {
    return formats::zarr_2_layout(
        formats::parse_zarr_json(R"({"dtype": "<f4", "shape": [9, 9], )" + rest + "}"), {});
  };
  EXPECT_THAT(layout(R"("chunks": [1099511627776, 1099511627776])").refusal,
              ::testing::HasSubstr("limit"));
  EXPECT_THAT(layout(R"("chunks": [1, 1], "filters": [{"id": "delta"}])").refusal,
              ::testing::HasSubstr("'delta'"));
  EXPECT_THAT([&] { layout(R"("chunks": [0, 1])"); }, FailsWith("size 0"));
  EXPECT_THAT([&] { layout(R"("chunks": [1])"); }, FailsWith("rank"));
  EXPECT_THAT([&] { layout(R"("order": "C")"); }, FailsWith("chunks"));
}

TEST(Zarr, AChunkNeverDecodesToMoreThanItDeclares) {
  const auto bomb = io::shuffle_and_deflate(std::vector<float>(1 << 20));
  EXPECT_THAT([&] { decode_chunk(bomb, std::array{formats::Codec::zlib}, 1024, 4); },
              FailsWith("1024 bytes"));
  // A header for 1024 bytes in one block, which is said to start past the end.
  const std::vector<uint8_t> chunk{2, 1, 0, 4, 0, 4, 0, 0, 0, 4, 0, 0, 24, 0, 0, 0, 99, 0, 0, 0};
  EXPECT_THAT([&] { formats::decode_blosc(chunk, 48); }, FailsWith("declares 1024 bytes"));
  EXPECT_THAT([&] { formats::BloscChunk(chunk, 1024, {}); }, FailsWith("outside"));
}

}  // namespace
}  // namespace australis::data

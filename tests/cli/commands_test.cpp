#include <ATen/ATen.h>

#include "australis/data/dataset_file.h"
#include "australis/data/forecasts.h"
#include "australis/io/files.h"
#include "australis/simulate/atmosphere.h"
#include "cli/command.h"
#include "support/support.h"

namespace australis::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto kConfig = R"(
output_dir: out
precision: fp32
model: {preset: tiny, checkpoint: random}
data: {files: weather.nc, levels: [500, 850]}
train:
  period: [2021-01-01, 2021-01-02]
  validation: 2021-01-03
  rollout_steps: 1
  batch_size: 2
  max_steps: 2
  learning_rate: 0.01
forecast: {period: [2021-01-04T00, 2021-01-04T06], steps: 2, check: false}
)";

class Commands : public ::testing::Test {
 protected:
  Commands() {
    const auto weather = simulate::atmosphere({.grid = Grid::regular({0, -3.75, 28, 31.75}, 0.25),
                                               .layout = {.levels = {500, 850}},
                                               .period = parse_period("2021-01-01", "2021-01-04")});
    data::write_dataset(folder_ / "weather.nc", *weather, weather->times());
    io::write_text(config_, kConfig);
  }

  /// Expects the exit status, and keeps what was printed.
  void call(int status, const std::vector<std::string>& words) {
    std::vector<const char*> argv{"australis"};
    for (const auto& word : words) argv.push_back(word.c_str());
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const int found = run(static_cast<int>(argv.size()), argv.data());
    stdout_ = ::testing::internal::GetCapturedStdout();
    stderr_ = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(found, status) << ::testing::PrintToString(words) << stdout_ << stderr_;
  }

  static at::Tensor read_forecast(const fs::path& folder) {
    const auto forecasts = data::open_forecasts({.files = {folder / "2021-01-04T00.nc"},
                                                 .layout = {.surface = {"2t"}, .levels = {500}},
                                                 .check_values = false});
    const Time start = forecasts->starts().front();
    return forecasts->read(start, forecasts->times(start)).select(1, 0);
  }

  testing::TemporaryFolder folder_;
  std::string config_ = folder_ / "run.yaml";
  fs::path out_ = folder_ / "out";
  std::string stdout_;
  std::string stderr_;
};

TEST_F(Commands, TrainForecastScoreAndMerge) {
  call(0, {"train", config_});
  EXPECT_THAT(stdout_, HasSubstr("Validation loss"));
  call(0, {"forecast", config_});
  call(0, {"score", config_});
  EXPECT_THAT(io::read_text(out_ / "scores.csv"),
              AllOf(HasSubstr("finetuned"), HasSubstr("pretrained"), HasSubstr("persistence")));
  EXPECT_THAT(io::read_text(out_ / "scorecard.html"), HasSubstr("random"));

  for (const std::string name : {"merged.ckpt", "merged.safetensors"}) {
    const std::string merged = folder_ / name;
    call(0, {"merge", config_, "--out", merged});
    call(0, {"forecast", config_, "model.checkpoint=" + merged, "forecast.adapter=none",
             "output_dir=" + merged + ".out"});
    EXPECT_TRUE(at::allclose(read_forecast(merged + ".out/forecasts"),
                             read_forecast(out_ / "forecasts"), 0, 2e-3));
  }
}

TEST_F(Commands, AMergedCheckpointRemembersItsTraining) {
  call(0, {"train", config_, "model.wrap_longitude=false"});
  for (const std::string name : {"merged.ckpt", "merged.safetensors"}) {
    const std::string merged = folder_ / name;
    call(0, {"merge", config_, "--out", merged, "model.wrap_longitude=false"});
    const auto with_merged = [&](int status, const char* command, const char* change) {
      call(status, {command, config_, "model.checkpoint=" + merged, "forecast.adapter=none",
                    "output_dir=" + merged + ".out", "forecast.period=2021-01-02T00", change});
    };
    with_merged(2, "forecast", "model.wrap_longitude=true");
    EXPECT_THAT(stderr_, HasSubstr("model.wrap_longitude: false"));
    with_merged(0, "score", "-q");
    EXPECT_THAT(io::read_text(merged + ".out/scores.csv"), HasSubstr("training"));
    with_merged(0, "train", "-q");
    EXPECT_EQ(model::load_adapter(merged + ".out/adapter").provenance.training_periods.size(), 4);
  }
}

TEST_F(Commands, ARefusedRunLeavesTheRecordsAndForecasts) {
  for (const std::string command : {"train", "forecast", "score"}) call(0, {command, config_});
  for (const std::string command : {"train", "forecast", "score"}) {
    const auto path = out_ / "resolved" / (command + ".yaml");
    const auto record = io::read_text(path);
    call(1, {command, config_, "train.period=2030-01-01", "forecast.period=2030-01-01",
             command == "train" ? "--overwrite" : "-q"});
    EXPECT_EQ(io::read_text(path), record);
  }
  call(1, {"forecast", config_, "forecast.adapter=none", "boundary.width=2", "forecast.steps=9"});
  EXPECT_FALSE(fs::exists(out_ / "earlier-forecasts"));
}

TEST_F(Commands, NestAndAddVariables) {
  Layout layout{.levels = {500, 850}};
  layout.surface.insert(layout.surface.end(), {"tp", "2d"});
  const auto weather = simulate::atmosphere({.grid = Grid::regular({0, -4.75, 28, 32.75}, 0.25),
                                             .layout = layout,
                                             .period = parse_period("2021-01-01", "2021-01-04")});
  data::write_dataset(folder_ / "weather.nc", *weather, weather->times());
  io::write_text(config_,
                 std::string(kConfig) + "boundary.width: 2\ndata.variables: [2t, 2d, tp, t, z]\n");
  const std::string inner = "output_dir=" + (folder_ / "inner").string();
  const std::string adapter = "forecast.adapter=" + (out_ / "adapter").string();
  const std::string driver = "boundary.driver=" + (out_ / "forecasts/*.nc").string();
  call(0, {"check", config_});
  call(0, {"train", config_, driver});  // Which is not there yet, and is not needed.
  call(2, {"forecast", config_, "boundary.width=0"});
  EXPECT_THAT(stderr_, HasSubstr("trained with boundaries"));
  call(0, {"forecast", config_});
  call(0, {"score", config_});
  EXPECT_THAT(io::read_text(out_ / "scores.csv"),
              AllOf(HasSubstr("finetuned,tp,"), HasSubstr("finetuned,2d,"),
                    HasSubstr("pretrained,2t,"), Not(HasSubstr("pretrained,tp,"))));
  const auto dew =
      data::open_forecasts({.files = {out_ / "forecasts/*.nc"}, .layout = {{"2d"}, {}, {}, {}}});
  EXPECT_EQ(dew->grid(), weather->grid().crop({2, 2, 16, 16}));
  const Time start = dew->starts().front();
  EXPECT_NEAR(dew->read(start, dew->times(start)).mean().item<double>(),
              weather->read(weather->times()).select(1, 5).mean().item<double>(), 5);

  call(1, {"forecast", config_, inner, adapter, driver});  // It lacks the outer ring.
  EXPECT_THAT(stderr_, HasSubstr("boundary.driver"));
  call(0, {"forecast", config_, inner, adapter, driver,
           "data.region={north: -1, south: -3.75, west: 29, east: 31.75}"});
  // A driver that was itself a hindcast passes that on.
  EXPECT_THAT(formats::read_attributes(folder_ / "inner/forecasts/2021-01-04T00.nc").at("boundary"),
              AllOf(HasSubstr("from the forecasts"), HasSubstr("future analyses")));
}

TEST_F(Commands, ABoundaryEndsWrappingButAnAdapterKeepsItsOwn) {
  const auto wraps = [&] {
    return model::load_adapter(out_ / "adapter").provenance.wrap_longitude;
  };
  call(0, {"train", config_, "boundary.width=2"});
  EXPECT_FALSE(wraps());
  call(0, {"train", config_, "--overwrite", "boundary.width=2", "model.wrap_longitude=true"});
  EXPECT_TRUE(wraps());
  for (const std::string command : {"forecast", "score"}) {
    call(0, {command, config_, "boundary.width=2"});
    call(0, {command, out_ / "resolved" / (command + ".yaml")});
  }
  call(2, {"forecast", config_, "boundary.width=2", "model.wrap_longitude=false"});
}

TEST_F(Commands, ARunThatOnlyHarmsKeepsTheStartingWeights) {
  call(1, {"train", config_, "train.learning_rate=0.1", "lora=none"});
  EXPECT_THAT(stderr_, HasSubstr("never beat the starting weights"));
  call(1, {"train", config_, "--resume", "train.learning_rate=0.1", "lora=none"});
  call(0, {"train", config_, "--overwrite", "train.learning_rate=0.1", "lora=none",
           "train.validation=null"});
  EXPECT_THAT(stdout_, HasSubstr("the starting weights"));
  call(0, {"forecast", config_});
  const auto kept = read_forecast(out_ / "forecasts");
  call(0, {"forecast", config_, "forecast.adapter=none"});
  EXPECT_TRUE(read_forecast(out_ / "forecasts").equal(kept));
}

TEST_F(Commands, FreshWeightsAreTrainedWholeAndAreNoBaseline) {
  for (const std::string command : {"train", "score"})
    call(0, {command, config_, "model.checkpoint=fresh"});
  EXPECT_THAT(stdout_, Not(HasSubstr("pretrained")));
  const auto adapter = model::load_adapter(out_ / "adapter");
  EXPECT_TRUE(adapter.layers.empty());
  // Users' adapters open only while this seed gives these very weights.
  EXPECT_EQ(adapter.provenance.base_fingerprint.substr(0, 16), "9f29d13ddc01fb04");
}

TEST_F(Commands, CheckEstimatesBeforeTheDownload) {
  const std::vector<std::string> words{"check",
                                       config_,
                                       "data.files=era5/*.nc",
                                       "data.region=rwanda",
                                       "train.max_steps=100000000",
                                       "train.hours=1"};
  call(1, words);
  EXPECT_THAT(stdout_, HasSubstr("train.hours allows"));
  auto with_source = words;
  with_source.emplace_back("data.source=cds");
  call(0, with_source);
  EXPECT_THAT(stdout_, AllOf(HasSubstr("not downloaded yet"), HasSubstr("6 samples"),
                             HasSubstr("train.hours allows"), HasSubstr("2 starts")));
}

TEST_F(Commands, ARunOfAnEarlierReleaseResumesUnderItsOwnDefaults) {
  const std::vector<std::string> today{"train",
                                       config_,
                                       "--resume",
                                       "boundary.width=2",
                                       "train.learning_rate=null",
                                       "train.validation=null",
                                       "train.rollout_steps=2",
                                       "train.max_steps=10"};
  auto then = today;
  then.insert(then.end(),
              {"train.learning_rate=5e-4", "train.rollout_schedule=[]", "train.validation=none",
               "train.variable_weights={}", "train.rain_loss=median", "model.wrap_longitude=true"});
  call(0, then);
  const auto adapter = out_ / "adapter/adapter_model.safetensors";
  const auto expected = io::read_text(adapter);

  // The state as format 1 had it before its first step.
  auto state = weights::read_tensors(out_ / "state.safetensors");
  auto record = json::parse(state.metadata["australis_run"]);
  for (const auto* key : {"recipe", "race", "first_format"}) record.erase(key);
  record.update({{"format_version", 1}, {"step", 0}, {"finished", false}});
  record["settings"]["train.validation"] = "null";
  record["settings"].erase("train.rain_loss");
  state.metadata["australis_run"] = record.dump();
  weights::write_safetensors(out_ / "state.safetensors", state);
  fs::remove_all(out_ / "adapter");
  call(0, today);
  EXPECT_TRUE(io::read_text(adapter) == expected);
  call(0, {"train", out_ / "resolved/train.yaml", "--resume"});
}

TEST_F(Commands, ResumeOnlyTheSameRun) {
  call(0, {"train", config_, "--resume"});
  const auto record = io::read_text(out_ / "resolved/train.yaml");
  call(0, {"train", config_, "--resume", "forecast.steps=3"});
  EXPECT_THAT(stdout_, HasSubstr("Resumed from step 2."));
  call(0, {"train", out_ / "resolved/train.yaml", "--resume"});
  call(2, {"train", config_, "--resume", "train.learning_rate=0.02"});
  EXPECT_THAT(stderr_, HasSubstr("train.learning_rate was 0.01, but is now 0.02"));
  EXPECT_EQ(io::read_text(out_ / "resolved/train.yaml"), record);
  call(2, {"train", config_, "--overwrite", "lora.start_from=" + (out_ / "adapter").string()});
  fs::remove(out_ / "state.safetensors");
  call(2, {"train", config_, "--resume"});
  EXPECT_THAT(stderr_, HasSubstr("earlier run"));
}

TEST_F(Commands, NeverFallBackToOtherWeights) {
  call(1, {"forecast", config_});
  EXPECT_THAT(stderr_, HasSubstr("no adapter"));
  call(1, {"score", config_});
  call(1, {"merge", config_, "--out", folder_ / "merged.ckpt"});
  call(2, {"train", config_, "model.checkpoint=null"});
  call(1, {"train", config_, "model.checkpoint=absent.ckpt"});
  call(0, {"train", config_});
  call(1, {"forecast", config_, "seed=1"});
  EXPECT_THAT(stderr_, HasSubstr("another base"));
  EXPECT_FALSE(fs::exists(out_ / "forecasts"));
}

TEST_F(Commands, OverwriteOnlyWhenAsked) {
  const auto adapter = out_ / "adapter/adapter_model.safetensors";
  call(0, {"train", config_});
  const auto first = io::read_text(adapter);
  call(2, {"train", config_, "lora.rank=2"});
  EXPECT_TRUE(io::read_text(adapter) == first);
  call(0, {"train", config_, "--overwrite", "lora=none", "train.learning_rate=1e-4"});
  EXPECT_TRUE(model::load_adapter(out_ / "adapter").layers.empty());

  call(2, {"merge", config_, "--out", config_});
  EXPECT_EQ(io::read_text(config_), kConfig);
  call(0, {"merge", config_, "--out", config_, "--overwrite"});
  EXPECT_EQ(io::read_text(folder_ / "set-aside/run.yaml"), kConfig);
}

TEST_F(Commands, ForecastsFromOtherWeightsAreKept) {
  call(0, {"forecast", config_, "forecast.adapter=none"});
  call(0, {"forecast", config_, "forecast.adapter=none"});
  EXPECT_FALSE(fs::exists(out_ / "earlier-forecasts"));
  const auto first = read_forecast(out_ / "forecasts");
  call(0, {"forecast", config_, "forecast.adapter=none", "seed=1"});
  EXPECT_FALSE(read_forecast(out_ / "forecasts").equal(first));
  EXPECT_TRUE(read_forecast(*fs::directory_iterator(out_ / "earlier-forecasts")).equal(first));
}

TEST_F(Commands, AShortForecastKeepsTheLongOne) {
  call(0, {"forecast", config_, "forecast.adapter=none"});
  call(0, {"forecast", config_, "forecast.adapter=none", "forecast.steps=1"});
  EXPECT_EQ(read_forecast(out_ / "forecasts").size(0), 1);
  EXPECT_EQ(read_forecast(*fs::directory_iterator(out_ / "earlier-forecasts")).size(0), 2);
}

TEST_F(Commands, StartsBeyondTheDataAreCounted) {
  call(0, {"train", config_});
  EXPECT_THAT(stderr_, Not(HasSubstr("Skipping")));
  call(0, {"train", config_, "--overwrite", "train.period=[2020-12-31, 2021-01-02]"});
  EXPECT_THAT(stderr_, HasSubstr("Skipping 4 of 10 starts"));
  call(0, {"forecast", config_, "forecast.period=[2021-01-04, 2021-01-06]"});
  EXPECT_THAT(stderr_, HasSubstr("Skipping 8 of 12 starts"));
}

TEST_F(Commands, AReplacedRunDoesNotPassForTheNewOne) {
  call(0, {"train", config_});
  call(0, {"score", config_});
  EXPECT_THAT(stderr_, Not(HasSubstr("has not finished")));
  EXPECT_THAT(io::read_text(out_ / "scorecard.html"), HasSubstr("Training curve"));
  fs::copy(out_ / "adapter", out_ / "kept");

  call(1, {"train", config_, "--overwrite", "train.validation=null", "train.max_steps=20",
           "train.learning_rate=1", "train.weight_decay=1e30"});
  EXPECT_FALSE(fs::exists(out_ / "validation.csv"));
  call(0, {"forecast", config_});
  EXPECT_THAT(stderr_, HasSubstr("has not finished"));
  call(0, {"score", config_, "forecast.adapter=" + (out_ / "kept").string()});
  EXPECT_THAT(io::read_text(out_ / "scorecard.html"), Not(HasSubstr("Training curve")));
}

TEST_F(Commands, TheRecordRepeatsTheRun) {
  call(0, {"train", config_, "lora.rank=3", "seed=5"});
  const auto record = out_ / "resolved/train.yaml";
  EXPECT_THAT(io::read_text(record),
              HasSubstr(model::load_adapter(out_ / "adapter").provenance.base_fingerprint));
  call(0, {"train", record, "output_dir=" + (folder_ / "again").string()});
  const fs::path adapter = "adapter/adapter_model.safetensors";
  EXPECT_TRUE(io::read_text(out_ / adapter) == io::read_text(folder_ / "again" / adapter));
}

TEST_F(Commands, WrongCallsExitWithTwoAndWriteNothing) {
  call(2, {});
  call(2, {"trian", config_});
  EXPECT_THAT(stderr_, HasSubstr("nearest is train"));
  call(2, {"train"});
  call(2, {"train", config_, "--fast"});
  call(2, {"train", folder_ / "absent.yaml"});
  call(2, {"train", folder_ / "weather.nc"});
  call(2, {"train", config_, "train.period=null"});
  call(2, {"train", config_, "device=gpu"});
  call(2, {"merge", config_});
  call(2, {"init", "atlantis"});
  EXPECT_EQ(stdout_, "");
  EXPECT_FALSE(fs::exists(out_));
}

TEST_F(Commands, CheckShowsEveryFaultAndWritesNothing) {
  call(0, {"check", config_});
  EXPECT_THAT(stdout_, AllOf(HasSubstr("6 samples and 2 for validation"), HasSubstr("2 starts"),
                             HasSubstr("GiB"), HasSubstr("not trained yet")));
  call(0, {"check", config_, "forecast.period=2021-01-04T18"});
  EXPECT_THAT(stdout_, HasSubstr("until the data reaches 2021-01-05T06"));
  call(1, {"check", config_, "score.regions=[rwanda, {name: kenya, files: absent.nc}]"});
  EXPECT_THAT(stdout_ + stderr_, AllOf(HasSubstr("rwanda: 2 starts"), HasSubstr("absent.nc")));
  call(0, {"check", config_, "--resolved", "lora.rank=3"});
  EXPECT_THAT(stdout_, HasSubstr("lora.rank: 3\n"));
  call(1, {"check", config_, "data.levels=[300, 500]", "model.checkpoint=absent.ckpt"});
  EXPECT_THAT(stderr_, AllOf(HasSubstr("300"), HasSubstr("absent.ckpt")));
  call(1, {"check", config_, "train.rollout_steps=9", "forecast.period=1999-01-01"});
  EXPECT_THAT(stderr_, AllOf(HasSubstr("54 hours"), HasSubstr("1999")));
  EXPECT_FALSE(fs::exists(out_));
}

TEST_F(Commands, InspectTellsTheKindsApart) {
  call(0, {"inspect", folder_ / "weather.nc", "--json"});
  EXPECT_EQ(json::parse(stdout_)["times"].size(), 16);
  EXPECT_EQ(json::parse(stdout_)["variables"]["t"]["levels"], json({500, 850}));
  call(0, {"inspect", folder_ / "weather.nc"});
  EXPECT_THAT(stdout_, AllOf(HasSubstr("16, from 2021-01-01T00"), Not(HasSubstr("Problem"))));

  call(0, {"train", config_, "lora.rank=3"});
  call(0, {"inspect", out_ / "adapter", "--json"});
  const auto adapter = json::parse(stdout_);
  EXPECT_EQ(adapter["rank"], 3);

  call(0, {"merge", config_, "forecast.adapter=none", "--out", folder_ / "base.ckpt"});
  call(0, {"inspect", folder_ / "base.ckpt", "--json"});
  EXPECT_EQ(json::parse(stdout_)["presets"], json::array({"tiny"}));
  EXPECT_EQ(json::parse(stdout_)["fingerprint"], adapter["base_fingerprint"]);
  call(1, {"inspect", config_});
}

TEST_F(Commands, EveryHelpHasExamples) {
  for (const auto& command : commands()) {
    call(0, {command.name, "--help"});
    EXPECT_THAT(stdout_.substr(stdout_.find("Examples:")), HasSubstr("australis " + command.name));
  }
  call(0, {"--version"});
  EXPECT_THAT(stdout_, AllOf(HasSubstr("LibTorch"), HasSubstr("CPU"), HasSubstr("CUDA")));
}

}  // namespace
}  // namespace australis::cli

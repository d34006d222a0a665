#include <ATen/Parallel.h>

#include "experiment_folder.h"
#include "jobs/run_folder.h"

namespace australis::jobs {
namespace {

using Jobs = ExperimentFolder;

TEST_F(Jobs, ReturnResultsAndReportProgressWithoutPrinting) {
  auto run = experiment();
  std::set<std::string> tasks;
  run.on_progress([&](const ProgressReport& report) { tasks.emplace(report.task); });
  ::testing::internal::CaptureStdout();
  spdlog::set_level(spdlog::level::off);
  EXPECT_THAT(run.check().faults, ::testing::IsEmpty());
  EXPECT_EQ(run.train().run.steps, 2);
  EXPECT_EQ(run.forecast().front(), first_forecast_);
  EXPECT_EQ(run.score().regions.front().starts.size(), 2);
  spdlog::set_level(spdlog::level::info);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
  EXPECT_THAT(tasks, ::testing::IsSupersetOf({"Training", "Forecasting", "Scoring region"}));
}

TEST_F(Jobs, CanBeCancelledAndThenGoOn) {
  auto run = experiment({"forecast.batch_size=1"});
  const auto cancel_in = [&](const std::string& task) {
    run.on_progress([&run, task](const ProgressReport& report) {
      if (report.task.starts_with(task)) run.cancel();
    });
  };
  cancel_in("Training");
  EXPECT_THROW(run.train(), Cancelled);
  cancel_in("Forecasting");
  EXPECT_EQ(run.train(resume).run.resumed_from, 1);
  EXPECT_THROW(run.forecast(), Cancelled);
  cancel_in("Scoring");
  EXPECT_EQ(run.forecast().size(), 2);
  EXPECT_THROW(run.score(), Cancelled);
  EXPECT_FALSE(fs::exists(out_ / "set-aside"));
}

TEST_F(Jobs, OfOneExperimentDoNotAffectTheNext) {
  const fs::path adapter = "adapter/adapter_model.safetensors";
  const int threads = at::get_num_threads();
  experiment({"output_dir=before"}).train();
  experiment({"threads=3", "seed=4", "precision=int16", "train.memory_gib=1"}).train();
  EXPECT_EQ(at::get_num_threads(), threads);
  experiment({"output_dir=after"}).train();
  EXPECT_TRUE(io::read_text(home_ / "before" / adapter) ==
              io::read_text(home_ / "after" / adapter));
}

TEST_F(Jobs, TakeTurnsInAFolder) {
  {
    const RunFolder other_run(out_);
    EXPECT_THAT([&] { experiment().train(); }, FailsWith("in use by another run"));
  }
  experiment().train();
}

TEST_F(Jobs, ClearWhatAKilledRunLeft) {
  const std::vector abandoned{out_ / "forecasts/.a.nc.99999999-0.part",
                              home_ / ".merged.ckpt.99999999-0.part"};
  const std::vector others{out_ / fmt::format(".b.nc.{}-0.part", getpid()), out_ / ".notes.part"};
  for (const auto& paths : {abandoned, others}) {
    for (const auto& path : paths) io::write_text(path, "");
  }
  auto run = experiment();
  run.train();
  run.merge("merged.ckpt");
  for (const auto& path : abandoned) EXPECT_FALSE(fs::exists(path)) << path;
  for (const auto& path : others) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(Jobs, NeverReplaceOrDeleteAFileOfTheUsers) {
  const std::vector<std::string> names{"validation.csv",
                                       "metrics.csv",
                                       "selected-starts.csv",
                                       "scores.csv",
                                       "scorecard.html",
                                       "state.safetensors",
                                       "adapter/adapter_config.json",
                                       "resolved/train.yaml",
                                       "forecasts/2021-01-04T00.nc",
                                       "merged.ckpt",
                                       kManifestFile};
  for (const auto& name : names) io::write_text(out_ / name, "my own " + name);
  auto run = experiment({"train.validation=none"});
  run.train(overwrite);
  run.forecast();
  run.score();
  run.merge(out_ / "merged.ckpt", true);
  for (const auto& name : names) EXPECT_TRUE(is_kept("my own " + name)) << name;

  // Its own files it replaces, until the user has changed one.
  fs::remove_all(out_ / "set-aside");
  run.train(overwrite);
  run.score();
  run.merge(out_ / "merged.ckpt", true);
  EXPECT_FALSE(fs::exists(out_ / "set-aside") || fs::exists(out_ / "earlier-results"));
  const auto annotated = io::read_text(out_ / "metrics.csv") + "my note\n";
  io::write_text(out_ / "metrics.csv", annotated);
  run.train(overwrite);
  EXPECT_TRUE(is_kept(annotated));
}

TEST_F(Jobs, KeepTheScoresOfOtherInputs) {
  experiment({"forecast.adapter=none"}).score();
  const auto scores = io::read_text(out_ / "scores.csv");
  experiment({"forecast.adapter=none", "seed=1"}).score();
  EXPECT_NE(io::read_text(out_ / "scores.csv"), scores);
  EXPECT_TRUE(is_kept(scores));
}

TEST_F(Jobs, ResumeOnlyOnTheSameDataAndFromTheSameAdapterButInAnyFolder) {
  experiment({"output_dir=first"}).train();
  experiment({"output_dir=second", "train.max_steps=3"}).train();
  experiment({"lora.start_from=first/adapter", "data.hres_forecasts=here"}).train();
  fs::rename("first", "moved");
  EXPECT_EQ(experiment({"lora.start_from=moved/adapter", "data.hres_forecasts=there"})
                .train(resume)
                .run.resumed_from,
            2);
  EXPECT_THAT([&] { experiment({"lora.start_from=second/adapter"}).train(resume); },
              FailsWith("lora.start_from"));
  write_weather("weather.nc", [](auto& contents) { contents.values[10][0][3][3] += 1; });
  EXPECT_THAT([&] { experiment({"lora.start_from=moved/adapter"}).train(resume); },
              FailsWith("validation data"));
}

TEST_F(Jobs, TrustNoDamagedFile) {
  auto run = experiment();
  run.on_progress([&](const ProgressReport& report) {
    if (report.task == "Training" && report.done == 1) run.cancel();
  });
  EXPECT_THROW(run.train(), Cancelled);
  zero_second_half(out_ / "state.safetensors");
  EXPECT_THAT([&] { run.train(resume); }, FailsWith("state.safetensors", "checksum"));

  run.on_progress({});
  run.train(overwrite);
  run.forecast();
  const auto attributes = formats::read_attributes(first_forecast_);
  zero_second_half(first_forecast_);
  run.forecast();
  EXPECT_TRUE(formats::has_its_values(first_forecast_));
  EXPECT_EQ(formats::read_attributes(first_forecast_), attributes);

  for (const std::string name : {"merged.ckpt", "merged.safetensors"}) {
    auto bytes = io::read_text(run.merge(name));
    std::fill_n(bytes.begin() + std::ssize(bytes) / 2, 64, '\0');
    io::write_text(name, bytes);
    EXPECT_THAT(
        [&] { experiment({"model.checkpoint=" + name, "forecast.adapter=none"}).forecast(); },
        FailsWith(name));
  }
  zero_second_half(out_ / "adapter/adapter_model.safetensors");
  EXPECT_THAT([&] { run.forecast(); }, FailsWith("adapter_model.safetensors", "checksum"));
}

TEST_F(Jobs, CanAddAVariableThatIsOutputOnly) {
  auto config = experiment().config();
  config.catalogue = {};
  for (auto known : Catalogue::standard().all()) {
    known.output_only = known.precipitation;
    config.catalogue.add(known);
  }
  Experiment run(config);
  const auto adapter = model::load_adapter(run.train().adapter);
  EXPECT_FALSE(adapter.replacements.contains("encoder.surf_token_embeds.weights.tp"));
  EXPECT_GT(adapter.replacements.at("decoder.surf_heads.tp.weight").norm().item<double>(), 0);
  const auto values = [&] {
    return formats::read_attributes(run.forecast()[0]).at("australis_values_checksum");
  };
  const auto before = values();
  write_weather("weather.nc", [](auto& contents) { contents.values.select(1, 2).mul_(3); });
  EXPECT_EQ(values(), before);
  write_weather("weather.nc", [](auto& contents) { contents.values.select(1, 0).add_(1); });
  EXPECT_NE(values(), before);
}

}  // namespace
}  // namespace australis::jobs

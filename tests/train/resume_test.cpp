#include <ATen/Parallel.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>

#include "australis/core/context.h"
#include "australis/io/files.h"
#include "australis/train/saved_run.h"
#include "australis/train/train.h"
#include "australis/weights/hash.h"
#include "support/support.h"
#include "support/tensors.h"
#include "support/weather.h"

namespace australis::train {
namespace {

namespace fs = std::filesystem;
using testing::FailsWith;
using testing::times;

/// Weather of whole numbers, the same on every machine, which tells a listener of each read.
class Steps : public data::Dataset {
 public:
  Steps() {
    for (int64_t i = 0; i < 14; ++i) times_.push_back(testing::kFirstTime + i * Hours(6));
  }

  const Grid& grid() const override { return grid_; }
  Window region() const override { return grid_.whole(); }
  const Layout& layout() const override { return layout_; }
  const std::vector<Time>& times() const override { return times_; }
  at::Tensor statics() const override { return at::ones({1, 12, 12}); }
  at::Tensor read(std::span<const Time> wanted) const override {
    if (listener) listener();
    std::vector<at::Tensor> states;
    for (const Time time : wanted) {
      const auto pattern =
          (at::arange(144) + (time - times_[0]) / Hours(6)).remainder(7).view({12, 12});
      states.push_back(at::stack({pattern + warmth, pattern / 1024.0, pattern + 250.0}));
    }
    return at::stack(states);
  }

  std::function<void()> listener;
  double warmth = 280;

 private:
  Grid grid_ = Grid::regular({2.75, 0, 30, 32.75}, 0.25);
  Layout layout_{{"2t", "tp"}, {"t"}, {"lsm"}, {500}};
  std::vector<Time> times_;
};

// Likewise: the normal distribution's last bits depend on the CPU.
model::Model exact_model() {
  auto model = model::random_model(model::preset("tiny"), 0);
  for (auto& [name, tensor] : model.parameters)
    tensor =
        ((at::arange(tensor.numel()) * 37).remainder(101) - 50).div(512.0).view(tensor.sizes());
  return model;
}

class Resume : public ::testing::Test {
 protected:
  TrainResult run(const fs::path& folder) {
    model_.adapter = model::new_adapter(
        model_, {.rank = 1, .targets = {"encoder_layers.0.blocks.0.attn.qkv"}}, 0);
    options_.output_dir = folder;
    cancellation_ = nullptr;
    const Context context({.cancellation = &cancellation_});
    return train(model_,
                 std::make_shared<forecast::Frames>(weather_, 0, forecast::Boundary{.width = 2}),
                 {}, options_);
  }

  /// Runs until `act` ends the run, which it gets to do at the first read after a step is logged.
  std::string run_until(int64_t step, const std::function<void()>& act) {
    std::atomic<bool> done = false;
    const auto logged = [log = broken_ / "metrics.csv"] {
      return fs::exists(log) ? std::ranges::count(io::read_text(log), '\n') - 1 : 0;
    };
    step = std::max(step, logged() + 1);
    weather_->listener = [&] {
      if (logged() >= step && !done.exchange(true)) act();
    };
    std::string message;
    try {
      run(broken_);
    } catch (const Error& error) {
      message = error.what();
    }
    weather_->listener = {};
    return message;
  }

  static std::string adapter_in(const fs::path& folder) {
    return weights::sha256_of_file(folder / "adapter/adapter_model.safetensors");
  }

  Cancellation cancellation_;
  testing::TemporaryFolder folder_;
  fs::path whole_ = folder_ / "whole";
  fs::path broken_ = folder_ / "broken";
  std::shared_ptr<Steps> weather_ = std::make_shared<Steps>();
  model::Model model_ = exact_model();
  // The fixture under tests/fixtures was made with these.
  TrainOptions options_{.period = times(0, 8),
                        .validation = times(9, 13),
                        .rollout_steps = 2,
                        .rollout_schedule = {{{1, 0.2}}},
                        .replay_buffer = 3,
                        .batch_size = 2,
                        .epochs = 3,
                        .learning_rate = 0.01,
                        .resume = true,
                        .settings = {{"seed", "0"}}};
};

TEST_F(Resume, GivesTheSameBitsAfterCancellations) {
  for (const int64_t replay_buffer : {0, 3}) {
    options_.replay_buffer = replay_buffer;
    const auto whole = run(whole_);
    for (const int64_t step : {1, 3, 6}) {
      EXPECT_THAT(run_until(step, [&] { cancellation_ = "a test"; }),
                  ::testing::HasSubstr("--resume"));
      EXPECT_GE(find_saved_run(broken_)->step, step);
    }
    const auto resumed = run(broken_);
    EXPECT_GE(resumed.resumed_from, 6);
    EXPECT_EQ(resumed.final_loss, whole.final_loss);
    EXPECT_EQ(adapter_in(broken_), adapter_in(whole_));
    EXPECT_EQ(io::read_text(broken_ / "validation.csv"), io::read_text(whole_ / "validation.csv"));
    EXPECT_EQ(std::ranges::count(io::read_text(broken_ / "metrics.csv"), '\n'), 1 + 9);
    EXPECT_EQ(run(broken_).resumed_from, 9);
    for (const auto& folder : {whole_, broken_}) fs::remove_all(folder);
  }
}

TEST_F(Resume, KeepsTheLastGoodStateWhenTheDiskFills) {
  options_.save_seconds = 0;
  run(whole_);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const auto message = run_until(4, [&] {
    const rlimit full{4096, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
  });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, ::testing::HasSubstr("Cannot write"));
  EXPECT_GE(run(broken_).resumed_from, 4);
  EXPECT_EQ(adapter_in(broken_), adapter_in(whole_));
}

TEST_F(Resume, KeepsTheLastGoodStateWhenTheLossIsNotFinite) {
  options_.save_seconds = 0;
  options_.learning_rate = 1e30;
  EXPECT_THAT([&] { run(broken_); }, FailsWith("train.learning_rate"));
  for (const auto& [name, tensor] : weights::read_tensors(broken_ / kRunStateFile).tensors)
    EXPECT_TRUE(tensor.isfinite().all().item<bool>()) << name;
}

TEST_F(Resume, TakesUpTheThreadsThatWereChosen) {
  const int usual = at::get_num_threads();
  at::set_num_threads(1);
  run_until(2, [&] { cancellation_ = "a test"; });
  at::set_num_threads(2);
  int threads = 0;
  options_.before_writing = [&] { threads = at::get_num_threads(); };
  run(broken_);
  EXPECT_EQ(threads, 1);
  EXPECT_EQ(at::get_num_threads(), 2);
  at::set_num_threads(usual);
}

TEST_F(Resume, RefusesOtherSettingsDataOrWeightsByKey) {
  run_until(2, [&] { cancellation_ = "a test"; });
  options_.settings["seed"] = "1";
  weather_->warmth = 281;
  model_.parameters.begin()->second.add_(1);
  EXPECT_THAT([&] { run(broken_); },
              FailsWith("seed was 0, but is now 1", "data.files", "model.checkpoint"));
  fs::resize_file(broken_ / kRunStateFile, 2000);
  EXPECT_THAT([&] { run(broken_); }, FailsWith(kRunStateFile, "--overwrite"));
}

// Every later release must pass this with the same files.
TEST_F(Resume, OpensTheStateAndTheAdapterOfFormatVersionOne) {
  fs::copy(testing::fixture("run-v1"), broken_, fs::copy_options::recursive);
  auto tuned = model_;
  model::attach_adapter(tuned, broken_ / "adapter");
  EXPECT_EQ(tuned.adapter->provenance.boundary_width, 2);
  EXPECT_EQ(tuned.adapter->added_variables.at("tp").log_unit, 1e-3);
  const auto resumed = run(broken_);
  EXPECT_GE(resumed.resumed_from, 4);
  options_.rain_loss = RainLoss::median;  // That release's, which its runs keep.
  EXPECT_NEAR(resumed.final_loss, run(whole_).final_loss, 1e-4);
}

}  // namespace
}  // namespace australis::train

#include "train/selector.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "australis/core/progress.h"
#include "australis/core/random.h"
#include "australis/io/files.h"
#include "australis/parallel/ranks.h"
#include "australis/select/select.h"

namespace australis::train {
namespace {

using at::Tensor;

constexpr int64_t kBlocks = 3;  // A side, over which tokens are averaged.
constexpr int64_t kPatternCells = 16;
constexpr double kPerturbation = 0.25;  // Steps of time.

// A smooth field (rows, columns). Every start gets the same, so that chance does not rank them.
Tensor perturbation_pattern(const Grid& grid, at::Generator generator) {
  const auto coarse =
      at::randn({1, 1, grid.rows() / kPatternCells + 2, grid.columns() / kPatternCells + 2},
                std::move(generator));
  return kPerturbation * at::upsample_bilinear2d(coarse, {grid.rows(), grid.columns()}, true)[0][0];
}

// Two forecasts, from weather that is here a little ahead of itself and there a little behind.
Tensor spread(const model::Network& network, const Tensor& history, const Tensor& time_code,
              const Tensor& pattern, const Window& region) {
  const auto shift = (history[1] - history[0]) * pattern;
  const auto difference = network.advance(history[0] + shift, history[1] + shift, time_code) -
                          network.advance(history[0] - shift, history[1] - shift, time_code);
  return region.of(difference).abs().mean({1, 2, 3}) / 2;
}

// Each rank fills in its share of the rows. Without a `pattern`, the spreads stay zero.
void assess(select::Candidates& pool, const Learner& learner, const model::Preset& preset,
            at::Device device, std::span<const Time> starts, const Tensor& pattern) {
  const at::NoGradGuard no_grad;
  const auto& network = learner.network();
  auto& frames = learner.frames();
  const auto count = std::ssize(starts);
  pool.embeddings = at::zeros({count, model::kLatentLevels * preset.width * kBlocks * kBlocks});
  pool.spread = at::zeros({count});
  auto own = parallel::share_of(starts);
  Progress progress("Choosing", std::ssize(own), "starts");
  while (!own.empty()) {
    if (parallel::place().size == 1) parallel::throw_if_cancelled();  // Ranks stop at an update.
    const auto some = own.first(std::min(std::ssize(own), learner.plan().micro_batch));
    own = own.subspan(some.size());
    const auto rows = [&](const Tensor& all) {
      return all.narrow(0, some.data() - starts.data(), std::ssize(some));
    };
    const auto history = network.normaliser().normalise(
        frames.sequences(some, preset.step, -1, model::kHistory, device));
    const auto tokens = network.embed(history[0], history[1]);
    rows(pool.embeddings).copy_(at::adaptive_avg_pool2d(tokens, {kBlocks, kBlocks}).flatten(1));
    if (pattern.defined()) {
      const auto time_code = network.time_codes(some, 1)[0].to(device);
      rows(pool.spread).copy_(spread(network, history, time_code, pattern, frames.region()));
    }
    progress.advance(std::ssize(some));
  }
  parallel::sum(pool.embeddings);
  parallel::sum(pool.spread);
}

}  // namespace

std::vector<Time> choose_starts(const Learner& learner, const model::Preset& preset,
                                const Samples& samples, const TrainOptions& options) {
  const auto device = learner.device();
  const auto rule = options.selection->rule;
  const auto& starts = samples.training();
  const auto& chosen = samples.chosen();
  const auto generator = keyed_generator(options.seed, "selection", chosen.size());
  select::Candidates pool{at::full({std::ssize(starts)}, select::kUnlabelled, at::kLong)};
  for (const Time start : chosen)
    pool.labels[std::ranges::find(starts, start) - starts.begin()] = 0;
  // Neighbouring starts share their weather, and so their spread: unspaced, a rule would spend the
  // budget on a few active days. At an even spacing it would have no choice left.
  constexpr double kShareOfEvenSpacing = 0.7;
  pool.spacing =
      std::max<int64_t>(1, kShareOfEvenSpacing * std::ssize(starts) / samples.epoch_size());
  if (rule != select::Rule::random) {
    assess(pool, learner, preset, device, starts,
           select::needs_uncertainty(rule)
               ? perturbation_pattern(learner.frames().dataset().grid(), generator).to(device)
               : Tensor());
  }
  const auto count =
      samples.chosen_after(samples.round_of(std::ssize(chosen))) - std::ssize(chosen);
  std::vector<Time> picks;
  for (const auto pick : select::choose(rule, pool, count, generator))
    picks.push_back(starts[pick]);
  return picks;
}

double selection_passes(const Samples& samples, const TrainOptions& options) {
  if (!options.selection || options.selection->rule == select::Rule::random) return 0;
  constexpr double kEncoder = 0.25;
  const double each = kEncoder + (select::needs_uncertainty(options.selection->rule) ? 2 : 0);
  const auto chosen = std::ssize(samples.chosen());
  const int64_t rounds =
      chosen < samples.epoch_size() ? options.selection->rounds - samples.round_of(chosen) + 1 : 0;
  return each * static_cast<double>(rounds * std::ssize(samples.training()));
}

void write_selection(const Samples& samples, const TrainOptions& options) {
  if (options.output_dir.empty()) return;
  const auto path = options.output_dir / kSelectionFile;
  if (!options.selection) {
    std::filesystem::remove(path);
    return;
  }
  std::string text = kSelectionHeader;
  for (int64_t i = 0; i < std::ssize(samples.chosen()); ++i) {
    text += fmt::format("{},{}\n", australis::to_string(samples.chosen()[i]), samples.round_of(i));
  }
  io::write_text(path, text);
}

}  // namespace australis::train

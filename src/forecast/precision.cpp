#include "australis/forecast/precision.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "australis/core/provenance.h"
#include "australis/io/files.h"
#include "australis/model/network.h"

namespace australis::forecast {
namespace {

namespace fs = std::filesystem;
using at::Tensor;
using ops::Compute;

constexpr int kVerdictFormatVersion = 1;

// `fastest` and every wider pair of formats, with the least widened first.
std::vector<Compute> candidates_from(const Compute& fastest) {
  const auto ladder = [&](ops::Format narrowest) {
    std::vector formats{narrowest};
    while (const auto next = ops::wider(formats.back(), fastest.device)) formats.push_back(*next);
    return formats;
  };
  const auto backbones = ladder(fastest.backbone);
  const auto perceivers = ladder(fastest.perceiver);
  std::vector<Compute> all;
  for (size_t rungs = 0; rungs + 1 < backbones.size() + perceivers.size(); ++rungs) {
    for (size_t i = 0; i <= rungs; ++i) {
      if (i < backbones.size() && rungs - i < perceivers.size())
        all.push_back({fastest.device, backbones[i], perceivers[rungs - i]});
    }
  }
  return all;
}

// The middle of the grid, in whole patches. Rounding does not depend on the size, and a global step
// in fp32 would take minutes.
Window sample_window(const Grid& grid, int64_t patch) {
  constexpr int64_t kMostPatches = 16;
  const int64_t rows = std::min(grid.rows(), kMostPatches * patch);
  const int64_t columns = std::min(grid.columns(), kMostPatches * patch);
  return {(grid.rows() - rows) / (2 * patch) * patch,
          (grid.columns() - columns) / (2 * patch) * patch, rows, columns};
}

/// One step of a model from one start, in any precision.
class TrialStep {
 public:
  /// `history` is physical (2, 1, the dataset's channels, rows, columns).
  TrialStep(const model::Model& model, const data::Dataset& dataset, Time start,
            const Tensor& history)
      : model_(model), layout_(model::layout_for(model, dataset.layout())), start_(start) {
    const auto window = sample_window(dataset.grid(), model.preset.patch);
    grid_ = dataset.grid().crop(window);
    statics_ = window.of(dataset.statics()).contiguous();
    history_ =
        window.of(history).index_select(2, at::tensor(dataset.layout().positions_of(layout_)));
  }

  /// The normalised state, on the CPU.
  Tensor run(const Compute& compute) const {
    const at::NoGradGuard no_grad;
    const model::Network network(model_, grid_, layout_, statics_, compute);
    const auto history = network.normaliser().normalise(history_.to(compute.device));
    const auto code = network.time_codes({&start_, 1}, 1)[0].to(compute.device);
    return network.advance(history[0], history[1], code).cpu();
  }

 private:
  const model::Model& model_;
  Layout layout_;
  Time start_;
  Grid grid_;
  Tensor statics_;
  Tensor history_;
};

// From the first start at or after `near` whose two states are whole. If there is none, the job's
// own checks will say so.
std::optional<TrialStep> find_trial(const model::Model& model, Frames& frames, Time near) {
  constexpr int kMostTries = 16;
  const auto& held = frames.dataset().times();
  const Hours step = model.preset.step;
  int tries = 0;
  for (auto start = std::ranges::lower_bound(held, near); start != held.end(); ++start) {
    if (!std::ranges::binary_search(held, *start - step)) continue;
    try {
      return TrialStep(model, frames.dataset(), *start,
                       frames.sequences({&*start, 1}, step, -1, model::kHistory, at::kCPU));
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
      if (++tries == kMostTries) break;
    }
  }
  return std::nullopt;
}

Compute first_accurate(const TrialStep& trial, const std::vector<Compute>& candidates) {
  // On the CPU, since a small GPU may have no room for the weights in fp32.
  const auto exact = trial.run({});
  if (!exact.isfinite().all().item<bool>()) return candidates.front();  // No format would help.
  // Weights that give wild values round no more coarsely for that.
  const double size = std::max(1.0, exact.square().mean().sqrt().item<double>());
  for (const auto& candidate : std::span(candidates).first(candidates.size() - 1)) {
    const double error =
        (trial.run(candidate) - exact).square().mean().sqrt().item<double>() / size;
    const bool accurate = error <= kStepTolerance;
    spdlog::info("A step in {} is {:.1e} from fp32, which is {}.", to_string(candidate), error,
                 accurate ? "close enough" : "too far");
    if (accurate) return candidate;
  }
  return candidates.back();
}

// The file holds the name of the chosen precision.
fs::path verdict_file(const model::Model& model, const Layout& layout, const Compute& compute) {
  const auto key =
      fmt::format("{}", std::tuple(kNumericsRevision, weights_digest(model), to_string(compute),
                                   ops::device_kind(compute.device), layout.surface,
                                   layout.upper_air, layout.levels));
  return io::cache_folder() / fmt::format("precision-{}", kVerdictFormatVersion) /
         to_hex(digest(key));
}

}  // namespace

Compute accurate_compute(const model::Model& model, Frames& frames, const Compute& compute,
                         Time near) {
  const auto candidates = candidates_from(compute);
  if (!compute.automatic || candidates.size() == 1) return compute;

  // Without a cache that can be read and written, the comparison is simply made every time.
  fs::path file;
  std::optional<Compute> chosen;
  try {
    file = verdict_file(model, frames.dataset().layout(), compute);
    const auto verdict = io::read_text(file);
    for (const auto& candidate : candidates) {
      if (to_string(candidate) == verdict) chosen = candidate;
    }
  } catch (const std::exception& error) {
    spdlog::debug("{}", error.what());
  }
  if (!chosen) {
    const auto trial = find_trial(model, frames, near);
    if (!trial) return compute;
    chosen = first_accurate(*trial, candidates);
    try {
      if (!file.empty()) io::write_text(file, to_string(*chosen));
    } catch (const std::exception& error) {
      spdlog::debug("{}", error.what());
    }
  }
  if (to_string(*chosen) != to_string(compute)) {
    spdlog::warn("These weights need more than {}, so they run in {}.", to_string(compute),
                 to_string(*chosen));
  }
  return *chosen;
}

Digest weights_digest(const model::Model& model) {
  auto named = model.parameters;
  auto text = fmt::format("{} {}", model.preset.name, model.wrap_longitude);
  if (const auto& adapter = model.adapter) {
    text += fmt::format(" {} {}", adapter->rank, adapter->alpha);
    for (const auto& [name, added] : adapter->added_variables) {
      text += fmt::format(" {} {} {} {}", name, added.statistics.location, added.statistics.scale,
                          added.log_unit);
    }
    for (const auto& [name, tensor] : adapter->named_tensors()) named["adapter " + name] = tensor;
  }
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : named) {
    text += name;
    tensors.push_back(tensor);
  }
  return digest(fmt::format("{} {}", text, digests(tensors)));
}

}  // namespace australis::forecast

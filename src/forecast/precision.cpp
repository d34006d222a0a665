#include "australis/forecast/precision.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "australis/core/provenance.h"
#include "australis/io/files.h"
#include "australis/parallel/ranks.h"
#include "forecast/trial_step.h"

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

// The RMS difference. Weights that give wild values round no more coarsely for that.
double step_error(const Tensor& state, const Tensor& exact) {
  const auto rms = [](const Tensor& values) {
    return values.square().mean().sqrt().item<double>();
  };
  return rms(state - exact) / std::max(1.0, rms(exact));
}

std::optional<Compute> first_accurate(const model::Model& model, Frames& frames, Time near,
                                      const std::vector<Compute>& candidates) {
  constexpr int64_t kPatches = 16;
  const auto trial = TrialStep::find(model, frames, near, kPatches);
  if (!trial) return std::nullopt;
  // On the CPU, since a small GPU may have no room for the weights in fp32.
  const auto exact = trial->run({});
  if (!exact.isfinite().all().item<bool>()) return candidates.front();  // No format would help.
  for (const auto& candidate : std::span(candidates).first(candidates.size() - 1)) {
    const double error = step_error(trial->run(candidate), exact);
    const bool accurate = error <= kStepTolerance;
    spdlog::info("A step in {} is {:.1e} from fp32, which is {}.", to_string(candidate), error,
                 accurate ? "close enough" : "too far");
    if (accurate) return candidate;
  }
  return candidates.back();
}

struct GradientError {
  double whole = 0;
  double by_tensor = 0;
};

// Where there is no gradient at all, both are NaN.
GradientError gradient_error(at::TensorList gradients, at::TensorList exact) {
  double all_errors = 0;
  double all_sizes = 0;
  double shares = 0;
  double tensors = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double error = std::pow((gradients[i] - exact[i]).norm().item<double>(), 2);
    const double size = std::pow(exact[i].norm().item<double>(), 2);
    all_errors += error;
    all_sizes += size;
    if (size == 0) continue;  // As for each A of a new adapter, whose B is zero.
    shares += error / size;
    ++tensors;
  }
  return {std::sqrt(all_errors / all_sizes), std::sqrt(shares / tensors)};
}

// In fp32, every weight is packed once for each direction. Two sets of gradients are held.
bool has_room_to_learn_exactly(const model::Model& model) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : model.parameters) bytes += 3 * tensor.nbytes();
  for (const auto& tensor : model.adapter->tensors()) bytes += 2 * tensor.nbytes();
  return static_cast<int64_t>(bytes) <
         ops::available_memory(at::kCPU) / parallel::place().local_size;
}

std::optional<Compute> first_to_learn_accurately(const model::Model& model, Frames& frames,
                                                 Time near,
                                                 const std::vector<Compute>& candidates) {
  constexpr int64_t kPatches = 8;
  const auto trial = TrialStep::find(model, frames, near, kPatches);
  if (!trial || !has_room_to_learn_exactly(model)) return std::nullopt;
  const auto exact = trial->learn({});
  // Some weights make the gradient sensitive to any rounding, that of the usual form included.
  constexpr double kTimesUsual = 1.5;
  const auto usual =
      gradient_error(trial->learn(candidates.back(), exact.pull).gradients, exact.gradients);
  const GradientError allowed{std::max(kGradientTolerance, kTimesUsual * usual.whole),
                              std::max(kTensorGradientTolerance, kTimesUsual * usual.by_tensor)};
  for (const auto& candidate : std::span(candidates).first(candidates.size() - 1)) {
    const auto learned = trial->learn(candidate, exact.pull);
    const double error = step_error(learned.state, exact.state);
    const auto [whole, by_tensor] = gradient_error(learned.gradients, exact.gradients);
    const bool accurate =
        error <= kStepTolerance && whole <= allowed.whole && by_tensor <= allowed.by_tensor;
    spdlog::info(
        "In {}, a step is {:.1e} from fp32 and its gradient {:.1e} ({:.1e} by tensor), which is "
        "{}.",
        to_string(candidate), error, whole, by_tensor, accurate ? "close enough" : "too far");
    if (accurate) return candidate;
  }
  return candidates.back();
}

// The file holds the name of the chosen precision.
fs::path verdict_file(const model::Model& model, const Layout& layout, const Compute& first) {
  const auto key = fmt::format("{}", std::tuple(kNumericsRevision, weights_digest(model),
                                                to_string(first), ops::device_kind(first.device),
                                                layout.surface, layout.upper_air, layout.levels));
  return io::cache_folder() / fmt::format("precision-{}", kVerdictFormatVersion) /
         to_hex(digest(key));
}

// The candidate that `compare` chooses, or chose before. Without a cache that can be read and
// written, the comparison is simply made every time.
std::optional<Compute> verdict(const model::Model& model, const Layout& layout,
                               const std::vector<Compute>& candidates,
                               const std::function<std::optional<Compute>()>& compare) {
  fs::path file;
  try {
    file = verdict_file(model, layout, candidates.front());
    const auto name = io::read_text(file);
    for (const auto& candidate : candidates) {
      if (to_string(candidate) == name) return candidate;
    }
  } catch (const std::exception& error) {
    spdlog::debug("{}", error.what());
  }
  const auto chosen = compare();
  try {
    if (chosen && !file.empty()) io::write_text(file, to_string(*chosen));
  } catch (const std::exception& error) {
    spdlog::debug("{}", error.what());
  }
  return chosen;
}

}  // namespace

Compute accurate_compute(const model::Model& model, Frames& frames, const Compute& compute,
                         Time near) {
  const auto candidates = candidates_from(compute);
  if (!compute.automatic || candidates.size() == 1) return compute;
  const auto chosen = verdict(model, frames.dataset().layout(), candidates, [&] {
                        return first_accurate(model, frames, near, candidates);
                      }).value_or(compute);
  if (to_string(chosen) != to_string(compute)) {
    spdlog::warn("These weights need more than {}, so they run in {}.", to_string(compute),
                 to_string(chosen));
  }
  return chosen;
}

Compute training_compute(const model::Model& model, Frames& frames, const Compute& compute,
                         Time near) {
  auto candidates = compute.automatic ? ops::leaner_for_training(compute) : std::vector<Compute>();
  if (!candidates.empty()) {
    candidates.push_back(compute);
    const auto chosen = verdict(model, frames.dataset().layout(), candidates, [&] {
      return first_to_learn_accurately(model, frames, near, candidates);
    });
    if (chosen && to_string(*chosen) != to_string(compute)) return *chosen;
  }
  return accurate_compute(model, frames, compute, near);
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

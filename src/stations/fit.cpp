#include "stations/fit.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "australis/core/error.h"
#include "australis/ops/kernels.h"

namespace australis::stations {
namespace {

using at::Tensor;

constexpr float kWeightDecay = 0.1F;
constexpr double kTomorrowWeight = 3;   // Against the cross-entropy.
constexpr int64_t kFewestBatches = 16;  // In an epoch, as far as the smallest batch allows.
constexpr int64_t kLargestBatch = 256;
constexpr int64_t kSmallestBatch = 32;

// Noise for training from scratch. Drawing it anew would cost as much as the network, so each batch
// takes a random stretch of what was drawn once.
class Noise {
 public:
  Noise(const Encoding& encoding, at::Generator generator) : generator_(std::move(generator)) {
    const auto presence = presence_places(encoding);
    const auto share = at::rand({kDraws, 1}, generator_).pow(3) * kLargestHiddenShare;
    const auto kept = at::rand({kDraws, presence.size(0)}, generator_) >= share;
    kept.slice(1, 0, kSeasonFeatures).fill_(true);
    columns_ = kept.index_select(1, presence).unsqueeze(1).to(at::kFloat);
    neighbours_ = (at::rand({kDraws, 1}, generator_) >= kWithoutNeighbours).to(at::kFloat);
    means_ = kStationNoise * at::randn({kDraws, presence.size(0)}, generator_);
  }

  void disturb(const Tensor& batch) {
    const auto contexts = batch.slice(1, -kContexts);
    contexts.select(1, kStationMean) += stretch(means_, batch.size(0));
    contexts.select(1, kNeighbours) *= stretch(neighbours_, batch.size(0));
    batch.mul_(stretch(columns_, batch.size(0)));
  }

  Tensor drop(const Tensor& hidden) {
    if (!units_.defined()) {
      const auto size = 4 * kLargestBatch * hidden[0].numel();
      units_ = (at::rand({size}, generator_) >= kDropout) / (1 - kDropout);
    }
    return hidden * stretch(units_, hidden.numel()).view(hidden.sizes());
  }

 private:
  static constexpr int64_t kDraws = 4096;
  static constexpr double kLargestHiddenShare = 0.5;
  static constexpr double kWithoutNeighbours = 0.2;
  static constexpr double kDropout = 0.2;
  // A few dozen source stations would let the network learn their means by heart.
  static constexpr double kStationNoise = 0.25;

  Tensor stretch(const Tensor& draws, int64_t length) {
    const auto first = at::randint(draws.size(0) - length, {1}, generator_).item<int64_t>();
    return draws.narrow(0, first, length);
  }

  at::Generator generator_;
  Tensor columns_;
  Tensor neighbours_;
  Tensor means_;
  Tensor units_;
};

// Makes the parameters, and their gradients, views of the optimiser's flat buffers.
ops::AdamBuffers flatten(weights::Tensors& parameters) {
  std::vector<Tensor> parts;
  for (const auto& [name, tensor] : parameters) parts.push_back(tensor.flatten());
  const auto values = at::cat(parts);
  ops::AdamBuffers buffers{values, at::zeros_like(values), at::zeros_like(values),
                           at::zeros_like(values)};
  int64_t offset = 0;
  for (auto& [name, tensor] : parameters) {
    const auto part = [&](const Tensor& flat) {
      return flat.narrow(0, offset, tensor.numel()).view(tensor.sizes()).variable_data();
    };
    tensor = part(values).requires_grad_();
    tensor.mutable_grad() = part(buffers.gradients);
    offset += tensor.numel();
  }
  return buffers;
}

// `guesses` is (members, numbers, samples). A number that tomorrow lacks adds nothing.
Tensor tomorrow_error(const Tensor& guesses, const Inputs& inputs, const Tensor& rows,
                      const Tensor& numbers) {
  const auto truth = inputs.features.index_select(0, inputs.tomorrows.index_select(0, rows)).t();
  const auto errors = guesses - truth.index_select(0, numbers);
  return (errors.square() * truth.index_select(0, numbers + 1)).mean();
}

}  // namespace

Classifier fit(Classifier classifier, const Inputs& inputs, const Tensor& rows,
               const Fitting& fitting, Stage stage, at::Generator generator) {
  const auto samples = rows.size(0);
  if (samples == 0) return classifier;
  const auto batch_size = std::clamp(samples / kFewestBatches, kSmallestBatch, kLargestBatch);
  const auto batches = (samples + batch_size - 1) / batch_size;
  std::optional<Noise> noise;
  Dropout dropout;
  if (stage != Stage::after_transfer) {
    noise.emplace(classifier.encoding, generator);
    dropout = std::bind_front(&Noise::drop, &*noise);
  }
  auto parameters = classifier.parameters;
  const auto numbers = number_places(classifier.encoding);
  const bool learns_tomorrow = stage == Stage::source && numbers.size(0) > 0;
  if (learns_tomorrow) {
    parameters["tomorrow.weight"] = at::zeros({kMembers, numbers.size(0), kEmbedding});
    parameters["tomorrow.bias"] = at::zeros({kMembers, numbers.size(0), 1});
  }
  const auto loss_of = [&](const Tensor& part) {
    const auto batch = inputs.batch(part);
    if (noise) noise->disturb(batch);
    const auto embeddings = embed(parameters, batch, dropout);
    auto loss = at::cross_entropy_loss(apply_head(parameters, "head", embeddings),
                                       inputs.labels.index_select(0, part).repeat({kMembers, 1}));
    if (!learns_tomorrow) return loss;
    const auto guesses = apply_head(parameters, "tomorrow", embeddings);
    return loss.add(tomorrow_error(guesses, inputs, part, numbers), kTomorrowWeight);
  };

  const auto buffers = flatten(parameters);
  const ops::AdamSettings settings{.beta2 = 0.99F, .weight_decay = noise ? kWeightDecay : 0};
  const double steps = fitting.epochs * batches;
  double step = 0;
  for (int64_t epoch = 0; epoch < fitting.epochs; ++epoch) {
    const auto shuffled = rows.index_select(0, at::randperm(samples, generator, at::kLong));
    for (const auto& part : shuffled.tensor_split(batches)) {
      loss_of(part).backward();
      const double warm_up = std::min(1.0, (step + 1) / (0.05 * steps));
      const double decay = (1 + std::cos(std::numbers::pi * step / steps)) / 2;
      const auto control =
          at::tensor({fitting.learning_rate * warm_up * decay, ++step, 1.0}, at::kFloat);
      ops::kernels_for(at::kCPU).adamw(buffers, settings, control);
    }
  }
  if (!buffers.values.isfinite().all().item<bool>()) {
    fail("The station classifier diverged at a learning rate of {}. Lower it.",
         fitting.learning_rate);
  }
  for (auto& [name, tensor] : classifier.parameters) tensor = parameters[name].detach().clone();
  return classifier;
}

}  // namespace australis::stations

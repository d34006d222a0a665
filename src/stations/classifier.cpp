#include "stations/classifier.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "australis/core/error.h"
#include "australis/core/random.h"
#include "australis/ops/kernels.h"

namespace australis::stations {
namespace {

using at::Tensor;

constexpr int64_t kMembers = 4;
constexpr int64_t kChannels = 32;
constexpr int64_t kEmbedding = 64;
constexpr int64_t kTaps = 2;
constexpr float kWeightDecay = 0.1F;
// On the stations' means, which a few dozen source stations would let the network learn by heart.
constexpr double kStationNoise = 0.25;
constexpr int64_t kFewestBatches = 16;  // In an epoch, as far as the smallest batch allows.
constexpr int64_t kLargestBatch = 256;
constexpr int64_t kSmallestBatch = 32;
constexpr int64_t kPredictionBatch = 1024;

// (members, samples, embedding). The convolutions are matrix products, which at this size are
// several times faster, and the members share each product.
Tensor embed(const weights::Tensors& p, const Tensor& batch) {
  const auto samples = batch.size(0);
  const auto& first = p.at("first.weight");
  const auto days = batch.slice(1, 0, -1).flatten(1);
  const auto spans = days.unfold(1, first.size(1) * first.size(2), first.size(2)).flatten(0, 1);
  const auto biases = at::linear(batch.select(1, -1), p.at("station.weight"), p.at("station.bias"))
                          .view({samples, 1, kMembers, -1})
                          .split_with_sizes({kChannels, kEmbedding}, 3);
  const auto hidden = at::silu(
      at::linear(spans, first.flatten(1)).view({samples, -1, kMembers, kChannels}) + biases[0]);
  return at::silu(at::baddbmm(biases[1].squeeze(1).transpose(0, 1),
                              hidden.permute({2, 0, 1, 3}).flatten(2), p.at("second.weight").mT()));
}

// (members, classes, samples)
Tensor logits(const weights::Tensors& p, const Tensor& embeddings) {
  return at::baddbmm(p.at("head.bias"), p.at("head.weight"), embeddings.mT());
}

// (masks, 1, features) of ones and zeros. Each hides its own share of the columns.
Tensor column_masks(const Encoding& encoding, const at::Generator& generator) {
  constexpr int64_t kMasks = 4096;
  constexpr double kLargestShare = 0.5;
  std::vector<int64_t> widths;
  widths.reserve(encoding.size());
  for (const auto& code : encoding) widths.push_back(code.width());
  const auto share = at::rand({kMasks, 1}, generator).pow(3) * kLargestShare;
  const auto kept = at::rand({kMasks, std::ssize(widths)}, generator) >= share;
  return at::cat(
             {at::ones({kMasks, kSeasonFeatures}), kept.repeat_interleave(at::tensor(widths), 1)},
             1)
      .unsqueeze(1);
}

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

}  // namespace

std::map<std::string, std::vector<int64_t>> parameter_shapes(const Classifier& classifier) {
  const auto features = feature_count(classifier.encoding);
  const auto taps = std::min(kTaps, classifier.window);
  const auto classes = std::ssize(classifier.classes);
  return {{"first.weight", {kMembers * kChannels, taps, features}},
          {"second.weight", {kMembers, kEmbedding, (classifier.window - taps + 1) * kChannels}},
          {"station.weight", {kMembers * (kChannels + kEmbedding), features}},
          {"station.bias", {kMembers * (kChannels + kEmbedding)}},
          {"head.weight", {kMembers, classes, kEmbedding}},
          {"head.bias", {kMembers, classes, 1}}};
}

void complete_parameters(Classifier& classifier, uint64_t seed) {
  for (const auto& [name, shape] : parameter_shapes(classifier)) {
    auto& tensor = classifier.parameters[name];
    if (tensor.defined()) {
      tensor = at::constant_pad_nd(tensor, {0, shape.back() - tensor.size(-1)});
    } else if (name.ends_with("bias")) {
      tensor = at::zeros(shape);
    } else {
      tensor = at::randn(shape, keyed_generator(seed, name));
      tensor *= 0.5 / std::sqrt(shape.back());
    }
  }
}

Prediction predict(const Classifier& classifier, const Inputs& inputs, const Tensor& rows) {
  const auto& parameters = classifier.parameters;
  const Prediction result{at::empty({rows.size(0), std::ssize(classifier.classes)}),
                          at::empty({rows.size(0), kEmbedding})};
  for (int64_t first = 0; first < rows.size(0); first += kPredictionBatch) {
    const auto part = [&](const Tensor& x) { return x.slice(0, first, first + kPredictionBatch); };
    const auto embeddings = embed(parameters, inputs.batch(part(rows)));
    part(result.probabilities).copy_(logits(parameters, embeddings).softmax(1).mean(0).t());
    part(result.embeddings).copy_(embeddings[0]);
  }
  return result;
}

Classifier fit(Classifier classifier, const Inputs& inputs, const Tensor& rows,
               const Fitting& fitting, bool from_scratch, at::Generator generator) {
  const auto samples = rows.size(0);
  if (samples == 0) return classifier;
  const auto batch_size = std::clamp(samples / kFewestBatches, kSmallestBatch, kLargestBatch);
  const auto batches = (samples + batch_size - 1) / batch_size;
  const auto masks = from_scratch ? column_masks(classifier.encoding, generator) : Tensor();
  auto& parameters = classifier.parameters;
  const auto buffers = flatten(parameters);
  const ops::AdamSettings settings{.beta2 = 0.99F, .weight_decay = from_scratch ? kWeightDecay : 0};
  const double steps = fitting.epochs * batches;
  double step = 0;
  for (int64_t epoch = 0; epoch < fitting.epochs; ++epoch) {
    const auto shuffled = rows.index_select(0, at::randperm(samples, generator, at::kLong));
    for (const auto& part : shuffled.tensor_split(batches)) {
      auto batch = inputs.batch(part);
      if (from_scratch) {
        batch.select(1, -1).add_(at::randn({part.size(0), batch.size(2)}, generator),
                                 kStationNoise);
        const auto first = at::randint(masks.size(0) - batch_size, {1}, generator).item<int64_t>();
        batch *= masks.narrow(0, first, part.size(0));
      }
      at::cross_entropy_loss(logits(parameters, embed(parameters, batch)),
                             inputs.labels.index_select(0, part).repeat({kMembers, 1}))
          .backward();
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
  for (auto& [name, tensor] : parameters) tensor = tensor.detach().clone();
  return classifier;
}

}  // namespace australis::stations

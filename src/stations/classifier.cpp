#include "stations/classifier.h"

#include <ATen/ATen.h>

#include <cmath>

#include "australis/core/random.h"

namespace australis::stations {
namespace {

using at::Tensor;

constexpr int64_t kChannels = 32;
constexpr int64_t kTaps = 2;
constexpr int64_t kPredictionBatch = 1024;

}  // namespace

// The convolutions are matrix products, which at this size are several times faster, and the
// members share each product.
Tensor embed(const weights::Tensors& p, const Tensor& batch, const Dropout& dropout) {
  const auto samples = batch.size(0);
  const auto& first = p.at("first.weight");
  const auto days = batch.slice(1, 0, -kContexts).flatten(1);
  const auto spans = days.unfold(1, first.size(1) * first.size(2), first.size(2)).flatten(0, 1);
  const auto biases = at::linear(batch.slice(1, -kContexts).flatten(1),
                                 p.at("station.weight").flatten(1), p.at("station.bias"))
                          .view({samples, 1, kMembers, -1})
                          .split_with_sizes({kChannels, kEmbedding}, 3);
  auto hidden = at::silu(
      at::linear(spans, first.flatten(1)).view({samples, -1, kMembers, kChannels}) + biases[0]);
  if (dropout) hidden = dropout(hidden);
  return at::silu(at::baddbmm(biases[1].squeeze(1).transpose(0, 1),
                              hidden.permute({2, 0, 1, 3}).flatten(2), p.at("second.weight").mT()));
}

Tensor apply_head(const weights::Tensors& p, const std::string& name, const Tensor& embeddings) {
  return at::baddbmm(p.at(name + ".bias"), p.at(name + ".weight"), embeddings.mT());
}

std::map<std::string, std::vector<int64_t>> parameter_shapes(const Classifier& classifier) {
  const auto features = feature_count(classifier.encoding);
  const auto taps = std::min(kTaps, classifier.window);
  const auto classes = std::ssize(classifier.classes);
  return {{"first.weight", {kMembers * kChannels, taps, features}},
          {"second.weight", {kMembers, kEmbedding, (classifier.window - taps + 1) * kChannels}},
          {"station.weight", {kMembers * (kChannels + kEmbedding), kContexts, features}},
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
      // A model that never met neighbours must not heed them later.
      if (name == "station.weight") tensor.select(1, kNeighbours).zero_();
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
    part(result.probabilities)
        .copy_(apply_head(parameters, "head", embeddings).softmax(1).mean(0).t());
    part(result.embeddings).copy_(embeddings[0]);
  }
  return result;
}

}  // namespace australis::stations

#pragma once

#include <functional>

#include "australis/weights/tensor_file.h"
#include "stations/inputs.h"

namespace australis::stations {

inline constexpr int64_t kMembers = 4;
inline constexpr int64_t kEmbedding = 64;

/// A small ensemble. Each member is two convolutions over the days of a window, and a linear head.
/// The first spans two days, and the second all that the first gives; the contexts set the
/// biases of both. Copies share tensors, which are never changed in place.
struct Classifier {
  Encoding encoding;
  std::vector<std::string> classes;
  int64_t window = 0;
  std::optional<Day> last_day;    ///< The latest whose weather it has learnt from.
  bool scales_by_station = true;  ///< False if it descends from a file of version 1.
  weights::Tensors parameters;
};

/// Fills in each parameter that is absent, at random, and gives zero weights to any features that
/// the encoding has gained.
void complete_parameters(Classifier& classifier, uint64_t seed);

struct Prediction {
  at::Tensor probabilities;  ///< (samples, classes)
  at::Tensor embeddings;     ///< (samples, width), of the first member.
};

Prediction predict(const Classifier& classifier, const Inputs& inputs, const at::Tensor& rows);

using Dropout = std::function<at::Tensor(const at::Tensor&)>;

/// (members, samples, kEmbedding), from an Inputs::batch.
at::Tensor embed(const weights::Tensors& parameters, const at::Tensor& batch,
                 const Dropout& dropout = {});
/// (members, outputs, samples). The head named `head` gives the classes' logits.
at::Tensor apply_head(const weights::Tensors& parameters, const std::string& name,
                      const at::Tensor& embeddings);

inline constexpr int kClassifierFormatVersion = 2;

void save_classifier(const std::filesystem::path& path, const Classifier& classifier);
Classifier load_classifier(const std::filesystem::path& path);

/// Each parameter's shape, by name.
std::map<std::string, std::vector<int64_t>> parameter_shapes(const Classifier& classifier);

}  // namespace australis::stations

#pragma once

#include "australis/weights/tensor_file.h"
#include "stations/encoding.h"

namespace australis::stations {

/// A small ensemble. Each member is two convolutions over the days of a window, and a linear head.
/// The first spans two days, and the second all that the first gives; the station's mean sets the
/// biases of both. Copies share tensors, which are never changed in place.
struct Classifier {
  Encoding encoding;
  std::vector<std::string> classes;
  int64_t window = 0;
  std::optional<Day> last_day;  ///< The latest whose weather it has learnt from.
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

/// Minimises the cross-entropy of the labelled `rows`. `from_scratch`, weights decay and whole
/// columns are hidden at random, so that the result also serves records that have fewer.
Classifier fit(Classifier classifier, const Inputs& inputs, const at::Tensor& rows,
               const Fitting& fitting, bool from_scratch, at::Generator generator);

inline constexpr int kClassifierFormatVersion = 1;

void save_classifier(const std::filesystem::path& path, const Classifier& classifier);
Classifier load_classifier(const std::filesystem::path& path);

/// Each parameter's shape, by name.
std::map<std::string, std::vector<int64_t>> parameter_shapes(const Classifier& classifier);

}  // namespace australis::stations

#include "train/samples.h"

#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/core/random.h"

namespace australis::train {
namespace {

void check(const TrainOptions& options) {
  const std::map<std::string_view, int64_t> counts{{"rollout_steps", options.rollout_steps},
                                                   {"batch_size", options.batch_size},
                                                   {"epochs", options.epochs},
                                                   {"max_steps", options.max_steps.value_or(1)}};
  for (const auto& [key, count] : counts) {
    if (count < 1) fail<ConfigError>("train.{}: expected at least 1, but found {}.", key, count);
  }
  if (options.validation && options.validation->overlaps(options.period)) {
    fail<ConfigError>(
        "train.validation ({}) overlaps train.period ({}), so it would not be held out. Give it "
        "dates of its own.",
        to_string(*options.validation), to_string(options.period));
  }
}

}  // namespace

Samples::Samples(forecast::Frames& frames, Hours step, const TrainOptions& options)
    : batch_size_(options.batch_size), seed_(options.seed) {
  check(options);
  const forecast::SampleSpan span{
      .step = step, .steps_after = options.rollout_steps, .within_period = true};
  training_ = frames.usable_starts(options.period, span);
  if (options.validation) validation_ = frames.usable_starts(*options.validation, span);
  total_steps_ = options.max_steps.value_or(options.epochs * steps_per_epoch());
}

std::vector<Time> Samples::batch(int64_t step) const {
  if (step >= total_steps_) return {};
  const auto order = at::randperm(
      std::ssize(training_), keyed_generator(seed_, "epoch", step / steps_per_epoch()), at::kLong);
  const int64_t first = step % steps_per_epoch() * batch_size_;
  std::vector<Time> starts;
  for (int64_t i = first; i < std::min(first + batch_size_, order.numel()); ++i)
    starts.push_back(training_[order.const_data_ptr<int64_t>()[i]]);
  return starts;
}

}  // namespace australis::train

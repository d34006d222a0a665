#include "train/learner.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "australis/core/error.h"
#include "australis/core/threads.h"
#include "australis/ops/replay.h"

namespace australis::train {
namespace {

using ops::TensorList;

model::Model with_adapter(model::Model model, const model::Adapter& adapter) {
  model.adapter = adapter;
  return model;
}

}  // namespace

Learner::Learner(const model::Model& model, std::shared_ptr<forecast::Frames> frames,
                 const ops::Compute& compute, const TrainOptions& options)
    : frames_(std::move(frames)),
      device_(compute.device),
      step_(model.preset.step),
      rollout_steps_(options.rollout_steps),
      plan_(plan_memory(model, frames_->dataset(), compute, options,
                        memory_budget(options, device_))),
      optimiser_(*model.adapter, device_, options.weight_decay, options.clip_norm),
      network_(with_adapter(model, optimiser_.adapter()), frames_->dataset().grid(),
               frames_->dataset().layout(), frames_->dataset().statics(), compute),
      objective_(network_, frames_->dataset(), options, device_, frames_->boundary()) {
  training_pass_ = ops::replayed(
      [this](const TensorList& in) -> TensorList {
        const at::AutoGradMode record(true);
        const auto loss = objective_(in[0], in[1], in[2], plan_.recomputation);
        loss.backward();
        return {loss.detach()};
      },
      device_);
  evaluation_pass_ = [this](const TensorList& in) -> TensorList {
    const at::NoGradGuard no_grad;
    return {objective_(in[0], in[1].to(device_), in[2].to(device_))};
  };
  finish_ = ops::replayed(
      [this](const TensorList& in) -> TensorList {
        network_.finish_gradients();
        const auto norm = optimiser_.update(in[0]);
        network_.refresh();
        return {norm};
      },
      device_);

  if (compute.needs_loss_scale()) {
    // This brings the gradient of each output value to about 0.1, whatever the grid and the batch.
    const auto& dataset = frames_->dataset();
    const auto values = dataset.region().rows * dataset.region().columns *
                        std::ssize(dataset.layout().levels) * options.batch_size * rollout_steps_;
    loss_scale_ = std::exp2(std::floor(std::log2(values)));
  }
}

// A CUDA graph has one shape, so there a short pass is filled up with samples of no weight.
std::vector<Time> Learner::pass_starts(std::span<const Time> starts) const {
  std::vector<Time> taken(starts.begin(),
                          starts.begin() + std::min(std::ssize(starts), plan_.micro_batch));
  if (device_.is_cuda() && !taken.empty()) taken.resize(plan_.micro_batch, taken.front());
  return taken;
}

TensorList Learner::fetch(const std::vector<Time>& starts) const {
  return {frames_->sequences(starts, step_, -1, model::kHistory + rollout_steps_, device_),
          network_.time_codes(starts, rollout_steps_)};
}

at::Tensor Learner::accumulate(const ops::TensorFunction& pass, std::span<const Time> starts,
                               std::span<const Time> upcoming, double weight) {
  auto total = at::zeros({}, at::device(device_));
  while (!starts.empty()) {
    const auto taken = pass_starts(starts);
    const int64_t real = std::min(std::ssize(starts), plan_.micro_batch);
    starts = starts.subspan(real);
    auto inputs = fetching_.valid() && fetching_starts_ == taken ? fetching_.get() : fetch(taken);
    fetching_starts_ = pass_starts(starts.empty() ? upcoming : starts);
    fetching_ = {};
    if (!fetching_starts_.empty()) {
      fetching_ = std::async(std::launch::async, [this, next = fetching_starts_] {
        if (device_.is_cpu()) run_serially_on_this_thread();
        return fetch(next);
      });
    }
    inputs.push_back(at::arange(std::ssize(taken)).lt(real) * weight);
    total += pass(inputs)[0];
  }
  return total;
}

Update Learner::update(std::span<const Time> starts, std::span<const Time> upcoming,
                       double learning_rate, int64_t number) {
  // An overflow in fp16 changes nothing, so the update is simply made again at a smaller scale.
  for (;; loss_scale_ /= 4) {
    const auto loss = accumulate(training_pass_, starts, upcoming,
                                 loss_scale_ / static_cast<double>(starts.size()));
    const auto norm = finish_(
        {at::tensor({learning_rate, static_cast<double>(number), loss_scale_}, at::kFloat)})[0];
    const Update result{loss.item<double>() / loss_scale_, norm.item<double>()};
    if (std::isfinite(result.loss) && std::isfinite(result.gradient_norm)) return result;
    if (!std::isfinite(result.loss) || loss_scale_ <= 1) {
      fail(
          "At step {} the loss is {} and the gradient's norm {}, on the batch that begins with {}. "
          "Lower train.learning_rate, or try precision: fp32.",
          number, result.loss, result.gradient_norm, australis::to_string(starts.front()));
    }
    spdlog::debug("Gradients overflowed at a loss scale of {}.", loss_scale_);
  }
}

double Learner::evaluate(std::span<const Time> starts) {
  return accumulate(evaluation_pass_, starts, {}, 1 / static_cast<double>(starts.size()))
      .item<double>();
}

}  // namespace australis::train

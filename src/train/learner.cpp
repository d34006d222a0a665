#include "train/learner.h"

#include <ATen/ATen.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <numbers>

#include "australis/core/threads.h"
#include "australis/ops/graph.h"
#include "australis/parallel/ranks.h"
#include "train/run_state.h"

namespace australis::train {
namespace {

using ops::TensorList;

// A pass gets the states, their codes and their weights, and then any observed rain.
constexpr size_t kStateInputs = 3;

model::Model with_adapter(model::Model model, const model::Adapter& adapter) {
  model.adapter = adapter;
  return model;
}

}  // namespace

Learner::Learner(const model::Model& model, std::shared_ptr<forecast::Frames> frames,
                 const ops::Compute& compute, const TrainOptions& options,
                 const std::optional<MemoryPlan>& plan)
    : frames_(std::move(frames)),
      device_(compute.device),
      step_(model.preset.step),
      ensemble_(options.members > 1),
      seed_(options.seed),
      training_steps_(options.rollout_steps),
      plan_(plan ? *plan
                 : plan_memory(model, frames_->dataset(), compute, options,
                               memory_budget(options, device_))),
      optimiser_(*model.adapter, device_, options.weight_decay, options.clip_norm),
      network_(with_adapter(model, optimiser_.adapter()), frames_->dataset().grid(),
               frames_->dataset().layout(), frames_->dataset().statics(), compute),
      objective_(network_, frames_->dataset(), options, device_, frames_->boundary()) {
  if (options.replay_buffer > 0) replay_.emplace(options.replay_buffer, frames_->dataset(), step_);
  training_pass_ = ops::captured(
      [this](const TensorList& in) -> TensorList {
        const at::AutoGradMode record(true);
        at::Tensor last;
        const auto loss = objective_(
            in[0], in[1], in[2], plan_.recomputation,
            [&](int64_t, const at::Tensor& state) { last = state; },
            at::TensorList(in).slice(kStateInputs));
        loss.backward();
        if (replay_) return {loss.detach(), network_.normaliser().physical(last)};
        return {loss.detach()};
      },
      device_);
  finish_ = [this](const TensorList& in) -> TensorList {
    network_.finish_gradients();
    parallel::sum(optimiser_.buffers().gradients);
    const auto norm = optimiser_.update(in[0].to(device_));
    network_.refresh();
    return {norm};
  };
  // A sum over ranks may pass through the host, which a graph cannot.
  if (parallel::place().size == 1) finish_ = ops::captured(finish_, device_);

  // Ranks may differ in precision, but their gradients are added up, and so need one scale.
  if (parallel::sum(compute.needs_loss_scale() ? 1.0 : 0.0) > 0) {
    // This brings the gradient of each output value to about 0.1, whatever the grid and the batch.
    const auto& dataset = frames_->dataset();
    const auto values = dataset.region().rows * dataset.region().columns *
                        std::ssize(dataset.layout().levels) * options.batch_size *
                        (replay_ ? 1 : options.rollout_steps);
    loss_scale_ = first_loss_scale_ = std::exp2(std::floor(std::log2(values)));
  }
}

weights::Tensors Learner::state() const {
  auto state = optimiser_.state();
  if (replay_) state.merge(replay_->state());
  state["loss_scale"] = at::tensor({loss_scale_}, at::kDouble);
  return state;
}

void Learner::restore(const weights::Tensors& saved) {
  const auto own = state();
  copy_saved(saved, own);
  // It may have been saved in a precision that needs a scale where this needs none, or the reverse.
  const auto scale = own.at("loss_scale").item<double>();
  if (scale > 1) loss_scale_ = std::min(loss_scale_, scale);
  network_.refresh();
}

void Learner::restart(const model::Adapter& initial) {
  optimiser_.restart(initial);
  if (replay_) {
    for (const auto& [name, tensor] : replay_->state()) tensor.zero_();
  }
  loss_scale_ = first_loss_scale_;
  network_.refresh();
}

// A CUDA graph has one shape, so there a short pass is filled up with samples of no weight.
std::vector<Time> Learner::pass_starts(std::span<const Time> starts, int64_t samples) const {
  std::vector<Time> taken(starts.begin(), starts.begin() + std::min(std::ssize(starts), samples));
  if (device_.is_cuda() && !taken.empty()) taken.resize(samples, taken.front());
  return taken;
}

at::Tensor Learner::fetch(const std::vector<Time>& starts, int64_t steps) const {
  return frames_->sequences(starts, step_, -1, model::kHistory + steps, device_);
}

at::Tensor Learner::codes(const std::vector<Time>& starts, PassShape shape) const {
  if (!ensemble_) return network_.time_codes(starts, shape.steps);
  auto members = model::members_of(starts, 0, 1);
  std::ranges::copy(model::members_of(starts, 1, 1), std::back_inserter(members));
  return network_.member_codes(members, shape.steps, seed_, shape.round);
}

at::Tensor Learner::accumulate(const ops::TensorFunction& pass, PassShape shape,
                               std::span<const Time> starts, std::span<const Time> upcoming,
                               double weight) {
  auto total = at::zeros({}, at::device(device_));
  while (!starts.empty()) {
    // Ranks may have different numbers of passes, so they can agree only between updates.
    if (parallel::place().size == 1) parallel::throw_if_cancelled();
    const auto taken = pass_starts(starts, shape.samples);
    const int64_t real = std::min(std::ssize(starts), shape.samples);
    starts = starts.subspan(real);
    const bool fetched =
        fetching_.valid() && fetching_starts_ == taken && fetching_steps_ == shape.steps;
    TensorList inputs{fetched ? fetching_.get() : fetch(taken, shape.steps), codes(taken, shape)};
    fetching_starts_ = pass_starts(starts.empty() ? upcoming : starts, shape.samples);
    fetching_steps_ = shape.steps;
    fetching_ = {};
    if (!fetching_starts_.empty()) {
      fetching_ = in_background([this, next = fetching_starts_, shape] {
        if (device_.is_cpu()) run_serially_on_this_thread();
        return fetch(next, shape.steps);
      });
    }
    inputs.push_back(at::arange(std::ssize(taken)).lt(real) * weight);
    for (const auto& part : objective_.observed_rain(taken, shape.steps))
      inputs.push_back(part.to(device_));
    total += pass(inputs)[0];
  }
  return total;
}

at::Tensor Learner::accumulate_replayed(std::span<const ReplayBuffer::Draw> all_draws,
                                        std::span<const Time> upcoming, double weight,
                                        TensorList& reached) {
  const auto draws = parallel::share_of(all_draws);
  const auto times_of = [](std::span<const ReplayBuffer::Draw> some) {
    std::vector<Time> times;
    for (const auto& draw : some) times.push_back(draw.time);
    return times;
  };
  const auto pass = [&](const TensorList& in) {
    const auto& states = in[0];
    const auto drawn = draws.subspan(
        reached.size(), std::min<size_t>(states.size(1), draws.size() - reached.size()));
    for (int64_t i = 0; i < std::ssize(drawn); ++i)
      replay_->recall(drawn[i], states.select(1, i).narrow(0, 0, model::kHistory));
    auto outputs = training_pass_(in);
    for (int64_t i = 0; i < std::ssize(drawn); ++i)
      reached.push_back(at::stack({states[1][i], outputs[1][i]}));
    return outputs;
  };
  const auto next = replay_->draw(upcoming, training_steps_, std::ssize(all_draws));
  auto loss = accumulate(pass, {plan_.micro_batch, 1}, times_of(draws),
                         times_of(parallel::share_of<ReplayBuffer::Draw>(next)), weight);
  if (parallel::place().size > 1) {
    // Every rank keeps the whole buffer, so that a run resumes with any number of them.
    const auto& dataset = frames_->dataset();
    const auto all = at::zeros({std::ssize(all_draws), model::kHistory, dataset.layout().size(),
                                dataset.grid().rows(), dataset.grid().columns()});
    for (int64_t i = 0; i < std::ssize(reached); ++i)
      all[draws.data() - all_draws.data() + i].copy_(reached[i]);
    parallel::sum(all);
    reached = all.unbind();
  }
  return loss;
}

Update Learner::update(std::span<const Time> starts, std::span<const Time> upcoming,
                       LearningRates rates, int64_t number) {
  parallel::throw_if_cancelled();
  const auto draws =
      replay_ ? replay_->draw(starts, training_steps_) : std::vector<ReplayBuffer::Draw>();
  // An overflow in fp16 changes nothing, so the update is simply made again at a smaller scale.
  for (;; loss_scale_ /= 4) {
    const double weight = loss_scale_ / static_cast<double>(starts.size());
    TensorList reached;
    const auto loss =
        replay_ ? accumulate_replayed(draws, upcoming, weight, reached)
                : accumulate(training_pass_, {plan_.micro_batch, training_steps_, number},
                             parallel::share_of(starts), parallel::share_of(upcoming), weight);
    const auto norm = finish_({at::tensor(
        {rates.usual, static_cast<double>(number), loss_scale_, rates.whole}, at::kFloat)})[0];
    const Update result{parallel::sum(loss.item<double>()) / loss_scale_, norm.item<double>()};
    if (std::isfinite(result.loss) && std::isfinite(result.gradient_norm)) {
      if (replay_) replay_->advance(draws, reached);
      return result;
    }
    if (!std::isfinite(result.loss) || loss_scale_ <= 1) {
      fail<NotFinite>(
          "At step {} the loss is {} and the gradient's norm {}, on the batch that begins with {}. "
          "Lower train.learning_rate, or try precision: fp32.",
          number, result.loss, result.gradient_norm, australis::to_string(starts.front()));
    }
    spdlog::debug("Gradients overflowed at a loss scale of {}.", loss_scale_);
  }
}

Evaluation Learner::evaluate(std::span<const Time> starts, int64_t steps, Progress* progress) {
  const at::NoGradGuard no_grad;
  const auto region = frames_->region();
  const auto latitudes = at::tensor(frames_->dataset().grid().crop(region).latitudes);
  const auto cosines = (latitudes * (std::numbers::pi / 180)).cos();
  const auto row_weights = (cosines / (cosines.sum() * region.columns)).to(device_, at::kFloat);
  // (the model or persistence, leads, channels)
  const auto squares = at::zeros({2, steps, frames_->dataset().layout().size()},
                                 at::device(device_).dtype(at::kDouble));
  const auto pass = [&](const TensorList& in) -> TensorList {
    const auto& states = in[0];
    const auto sample_weights = in[2].to(device_);
    const auto mean_square = [&](const at::Tensor& error) {
      const auto by_row = at::linalg_vector_norm(region.of(error), 2, -1).square_();
      return sample_weights.matmul(by_row.matmul(row_weights));
    };
    const auto observe = [&](int64_t step, const at::Tensor& state) {
      const auto truth = states[model::kHistory - 1 + step];
      const auto errors =
          network_.normaliser().physical(state).unflatten(0, {-1, truth.size(0)}) - truth;
      // On average, the product of two members' errors is the squared error of a large ensemble's
      // mean.
      squares[0][step - 1] +=
          ensemble_ ? mean_square(errors.mean(0)) - mean_square(errors[0] - errors[1]) / 4
                    : mean_square(errors[0]);
      squares[1][step - 1] += mean_square(states[model::kHistory - 1] - truth);
    };
    const auto loss = objective_(states, in[1].to(device_), sample_weights, {}, observe,
                                 at::TensorList(in).slice(kStateInputs));
    if (progress != nullptr) progress->advance(states.size(1));
    return {loss};
  };
  // A plan for a replay buffer has room for the states of single steps, not of whole roll-outs.
  const int64_t samples = replay_ ? (plan_.micro_batch + 3) / 4 : plan_.micro_batch;
  const auto loss = accumulate(pass, {samples, steps}, parallel::share_of(starts), {},
                               1 / static_cast<double>(starts.size()));
  const auto errors = squares.cpu();
  parallel::sum(errors);
  errors.clamp_min_(0).sqrt_();
  const double mean = parallel::sum(loss.item<double>());
  return {std::isfinite(mean) ? mean : kNotFinite, errors[0], errors[1]};
}

}  // namespace australis::train

#include "australis/stations/stations.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <set>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/random.h"
#include "australis/core/threads.h"
#include "australis/io/http.h"
#include "australis/select/select.h"
#include "stations/fit.h"
#include "stations/metrics.h"
#include "stations/outputs.h"

namespace australis::stations {
namespace {

using at::Tensor;

void check(const StationOptions& options) {
  const auto require = [](bool holds, std::string_view what) {
    if (!holds) fail<ConfigError>("{}", what);
  };
  const auto distinct = [](const auto& list) {
    return !list.empty() && std::set(list.begin(), list.end()).size() == list.size();
  };
  require(options.budget > 0 && options.budget <= 1,
          "stations.budget must be over 0 and at most 1.");
  require(options.rounds >= 1 && options.window >= 1,
          "stations.rounds and .window must be 1 or more.");
  require(options.neighbours >= 0, "stations.neighbours must be 0 or more.");
  require(distinct(options.rules), "stations.rules needs at least one rule, and none twice.");
  require(distinct(options.seeds), "stations.seeds needs at least one seed, and none twice.");
  require(options.source.model.empty() || options.source.table.file.empty(),
          "Give stations.source.file or stations.source.model, but not both.");
  for (const auto* table : {&options.table, &options.source.table}) {
    const auto& limits = table->label.thresholds;
    require(std::ssize(limits) < kMaxClasses &&
                std::ranges::adjacent_find(limits, std::greater_equal()) == limits.end(),
            fmt::format("A label's thresholds must increase, and be fewer than {}, but are {}.",
                        kMaxClasses, limits));
  }
  check_outputs(options, kOutputFiles);
}

// The network is too small to share among threads, so each takes whole jobs.
void run_jobs(const std::string& title, int64_t count, int threads,
              const std::function<void(int64_t)>& job) {
  Progress progress(title, count, "runs");
  in_parallel(count, threads, [&](int64_t i) {
    at::init_num_threads();
    job(i);
    progress.advance();
  });
}

struct Trial {
  std::vector<Score> scores;
  std::vector<Query> queries;
  Classifier model;
};

// One seed's work.
class Learner {
 public:
  Learner(const StationOptions& options, const Task& task, uint64_t seed)
      : options_(options), task_(task), seed_(seed) {
    auto model = task.source_model;
    if (task.source_rows.size(0) > 0) {
      complete_parameters(model, seed);
      model = fit(model, task.source, task.source_rows, options.from_scratch, Stage::source,
                  keyed_generator(seed, "source"));
    }
    start_ = task.transferred(model, seed);
  }

  Trial with_all_labels() const {
    Trial trial{.model = learn(task_.pool)};
    score(trial, std::string(kAllLabels), 1);
    return trial;
  }

  Trial in_rounds(select::Rule rule) const {
    Trial trial{.model = start_};
    score(trial, to_string(rule), 0);
    const auto truth = task_.target.labels.index_select(0, task_.pool);
    const auto known = at::full_like(truth, select::kUnlabelled);
    int64_t asked = 0;
    for (int64_t round = 1; round <= options_.rounds; ++round) {
      const auto due =
          select::labelled_after(round, options_.rounds, options_.budget, truth.size(0));
      const auto [probabilities, embeddings] = predict(trial.model, task_.target, task_.pool);
      const auto picks =
          at::tensor(select::choose(rule, {known, embeddings, probabilities}, due - asked,
                                    keyed_generator(seed_, "query", round)),
                     at::kLong);
      asked = due;
      known.index_copy_(0, picks, truth.index_select(0, picks));
      trial.queries.push_back({to_string(rule), seed_, round, task_.pool.index_select(0, picks)});
      trial.model = learn(task_.pool.masked_select(known != select::kUnlabelled));
      score(trial, to_string(rule), options_.budget * round / options_.rounds);
    }
    return trial;
  }

 private:
  // Always from the source model, so that a result depends on the labels and not on their order.
  Classifier learn(const Tensor& rows) const {
    return fit(start_, task_.target, rows,
               options_.transfer ? options_.after_transfer : options_.from_scratch,
               options_.transfer ? Stage::after_transfer : Stage::targets_alone,
               keyed_generator(seed_, "target"));
  }

  void score(Trial& trial, const std::string& rule, double fraction) const {
    if (task_.test.size(0) == 0) return;
    trial.scores.push_back({rule, seed_, fraction,
                            measure(predict(trial.model, task_.target, task_.test).probabilities,
                                    task_.target.labels.index_select(0, task_.test))});
  }

  const StationOptions& options_;
  const Task& task_;
  uint64_t seed_;
  Classifier start_;
};

StationResult describe(const Task& task) {
  StationResult result{.targets = task.targets,
                       .classes = task.records.classes,
                       .source_days = task.source_rows.size(0),
                       .pool_days = task.pool.size(0),
                       .test_days = task.test.size(0),
                       .unlabelled_days = task.unlabelled.size(0)};
  for (const auto& column : task.records.columns) {
    if (place_of(column.name, task.encoding, &ColumnCode::name) >= 0) {
      result.features.push_back(column.name);
    }
  }
  if (result.test_days > 0) {
    const auto& labels = task.target.labels;
    const auto commonest = labels.index_select(0, task.pool).bincount().argmax();
    result.majority_accuracy =
        (labels.index_select(0, task.test) == commonest).sum().item<double>() / result.test_days;
  }
  return result;
}

}  // namespace

bool reads_csv() { return true; }

StationResult run_stations(const StationOptions& options) {
  check(options);
  // Sums then have one order, so results do not depend on the number of cores.
  const int threads = at::get_num_threads();
  at::set_num_threads(1);
  const auto restore = c10::make_scope_exit([&] { at::set_num_threads(threads); });

  const auto task = prepare_task(options);
  auto result = describe(task);
  spdlog::info("Predicting {} from {}.", fmt::join(result.classes, " or "),
               fmt::join(result.features, ", "));
  spdlog::info("Days: {} of the source, {} to choose from, {} to test on, {} without a label.",
               result.source_days, result.pool_days, result.test_days, result.unlabelled_days);

  // Without a test there is nothing to compare, and only the model that is saved is trained.
  const int64_t seeds = options.test_from ? std::ssize(options.seeds) : 1;
  const int64_t rules = options.test_from ? std::ssize(options.rules) : 0;
  std::vector<std::optional<Learner>> learners(seeds);
  run_jobs("Source", seeds, threads,
           [&](int64_t i) { learners[i].emplace(options, task, options.seeds[i]); });
  std::vector<Trial> trials((rules + 1) * seeds);
  run_jobs("Targets", std::ssize(trials), threads, [&](int64_t i) {
    const auto& learner = *learners[i % seeds];
    trials[i] =
        i / seeds < rules ? learner.in_rounds(options.rules[i / seeds]) : learner.with_all_labels();
  });

  std::vector<Query> queries;
  for (const auto& trial : trials) {
    result.scores.insert(result.scores.end(), trial.scores.begin(), trial.scores.end());
    queries.insert(queries.end(), trial.queries.begin(), trial.queries.end());
  }
  if (!options.output_dir.empty()) {
    if (options.before_writing) options.before_writing();
    write_outputs(options, task, result.scores, queries, trials[rules * seeds].model);
  }
  return result;
}

}  // namespace australis::stations

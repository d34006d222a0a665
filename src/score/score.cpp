#include "australis/score/score.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <set>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/threads.h"
#include "australis/parallel/ranks.h"
#include "score/climatology.h"
#include "score/ledger.h"
#include "score/metrics.h"
#include "score/plan.h"

namespace australis::score {
namespace {

// Some starts' analyses, still on the CPU.
struct Fetched {
  Batch batch;
  std::map<Time, Digest> digests;  // Of the whole grid, which the models see.
};

class Scorer {
 public:
  Scorer(const std::string& name, forecast::Frames& frames, const Sources& sources,
         const ScoreOptions& options)
      : frames_(frames),
        dataset_(frames.dataset()),
        options_(options),
        layout_(plan_sums(frames, options)),
        plan_(plan_starts(frames, sources, options.period, layout_.leads)),
        scores_{.name = name,
                .grid = dataset_.grid().crop(frames_.region()),
                .boundary = frames.boundary().description(),
                .leads = layout_.leads,
                .map_lead = layout_.map_lead,
                .example_start = plan_.starts.front()} {
    fit_climatology(sources);
    // Opening a store repairs it, which only one rank may do.
    if (parallel::is_first()) open_ledgers(sources);
    parallel::barrier();
    if (!parallel::is_first()) open_ledgers(sources);
  }

  RegionScores run() {
    if (parallel::place().size > 1) share_out();
    if (!parallel::is_first()) return {};
    sum_starts(plan_.starts, false);
    std::ranges::copy_if(plan_.starts, std::back_inserter(scores_.starts),
                         [&](Time start) { return !gaps_.contains(start); });
    if (scores_.starts.empty()) fail("Missing values in the forecast files spoil every start.");
    scores_.measures = metrics(layout_, at::zeros({layout_.width()})).measures;
    describe_maps();
    for (auto& ledger : ledgers_) scores_.models.push_back(add_up(ledger, layout_, scores_));
    return std::move(scores_);
  }

 private:
  void fit_climatology(const Sources& sources) {
    const bool needed = std::ranges::any_of(
        sources, [](const auto& source) { return source->facts().climatology; });
    if (!options_.climatology) {
      if (needed)
        fail<ConfigError>(
            "The climatology needs its years. Set score.climatology or train.period.");
      return;
    }
    climatology_ = Climatology::fit(dataset_, frames_.region(), *options_.climatology,
                                    plan_.times(plan_.starts, plan_.history), options_.device);
    if (!climatology_) {
      const auto cause = fmt::format("The data lacks some hours of the day in {}",
                                     to_string(*options_.climatology));
      if (needed)
        fail("{}, so there is no climatology. Set score.climatology to dates that it has.", cause);
      spdlog::info("{}, so there is no climatology, anomaly correlation or activity.", cause);
      return;
    }
    layout_.anomalies = true;
    scores_.climatology_period = options_.climatology;
    scores_.climatology = climatology_->description();
  }

  void open_ledgers(const Sources& sources) {
    if (options_.folder.empty()) fail<ConfigError>("Scoring needs a folder for its sums.");
    std::vector<std::string> channels;
    channels.reserve(layout_.channels.size());
    for (const auto& channel : layout_.channels) channels.push_back(to_string(channel));
    const auto region = frames_.region();
    const auto settings = fmt::format(
        "{}", std::tuple(AUSTRALIS_VERSION, dataset_.grid().latitudes, dataset_.grid().longitudes,
                         region.row, region.column, region.rows, region.columns, channels,
                         dataset_.layout().statics, digests(dataset_.statics()), options_.steps,
                         options_.step.count(), layout_.rain_thresholds, layout_.maps,
                         layout_.map_lead.count(), climatology_ ? climatology_->identity() : 0));
    for (const auto& source : sources) {
      const auto& facts = source->facts();
      // Names are the user's text, and need not suit a file system.
      const auto file = fmt::format("{:016x}.sums",
                                    digest(fmt::format("{}", std::pair(scores_.name, facts.name))));
      std::optional<Digest> identity;
      if (!facts.identity.empty()) identity = digest(settings + facts.identity);
      ledgers_.push_back({source, Store(options_.folder / file, identity), {}});
      if (parallel::is_first()) ledgers_.back().store.absorb_parts();
    }
  }

  // Each rank runs the models on its share, after which the first finds every start finished.
  void share_out() {
    for (auto& ledger : ledgers_) {
      if (ledger.store.reusable()) ledger.part = ledger.store.part(parallel::place().rank);
    }
    sum_starts(parallel::share_of<Time>(plan_.starts), true);
    for (auto& ledger : ledgers_) ledger.part.reset();
    parallel::barrier();
    if (parallel::is_first()) {
      for (auto& ledger : ledgers_) ledger.store.absorb_parts();
    }
  }

  int64_t batch_size(const Source& source) const {
    if (options_.batch_size > 0) return options_.batch_size;
    if (source.facts().batch_size > 0) return source.facts().batch_size;
    // A CPU is fastest on what fits its cache.
    return options_.device.is_cpu() ? 2 : states_at_once(dataset_);
  }

  Fetched fetch(std::span<const Time> starts) const {
    if (options_.device.is_cpu()) run_serially_on_this_thread();
    Fetched fetched{{{starts.begin(), starts.end()}, plan_.times(starts, plan_.history)}};
    const auto& times = fetched.batch.times;
    const auto states = frames_.sequences(times, plan_.spacing, 0, 1, at::kCPU)[0];
    const auto all = digests(states.unbind());
    for (size_t i = 0; i < times.size(); ++i) fetched.digests[times[i]] = all[i];
    fetched.batch.analyses = frames_.region().of(states).contiguous();
    return fetched;
  }

  // Notes the key of each start, and returns those that have no record yet.
  std::vector<Time> unfinished(Ledger& ledger, const Fetched& fetched) const {
    std::vector<Time> starts;
    for (const auto start : fetched.batch.starts) {
      auto inputs = fmt::format("{} {} {}", to_string(start), start == scores_.example_start,
                                ledger.source->other_inputs(start, plan_.horizon));
      for (const auto time : plan_.times({&start, 1}, ledger.source->facts().history)) {
        inputs += fmt::format(" {}", fetched.digests.at(time));
      }
      ledger.keys[start] = digest(inputs);
      if (!ledger.store.contains(ledger.keys[start])) starts.push_back(start);
    }
    return starts;
  }

  void keep(Ledger& ledger, std::span<const Time> starts, Summer::Result result) {
    const auto& facts = ledger.source->facts();
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      Record record{result.records[i], std::move(result.divergence[i])};
      const auto* sums = record.values.const_data_ptr<float>();
      const auto* end = sums + layout_.sums_size();
      if (const auto* bad = std::find_if(sums, end, [](float sum) { return !std::isfinite(sum); });
          bad != end) {
        const auto where = fmt::format(
            "{} at {} h from {}",
            to_string(layout_.channels[(bad - sums) % layout_.width() % layout_.channels.size()]),
            layout_.leads[(bad - sums) / layout_.width()].count(), to_string(starts[i]));
        if (facts.may_have_gaps) {
          spdlog::warn("'{}' has missing values in {}. That start is left out for every model.",
                       facts.name, where);
          gaps_.insert(starts[i]);
        } else if (record.divergence.empty()) {
          record.divergence = where + " is not finite";
        }
      }
      if (starts[i] == scores_.example_start)
        record.values = at::cat({record.values, result.example});
      (ledger.part ? *ledger.part : ledger.store).add(ledger.keys.at(starts[i]), record);
    }
  }

  void sum_starts(std::span<const Time> waiting, bool into_parts) {
    int64_t largest = 1;
    for (const auto& ledger : ledgers_) largest = std::max(largest, batch_size(*ledger.source));
    const auto at_once = largest * std::max<int64_t>(1, states_at_once(dataset_) / largest);

    const auto fetch_next = [&] {
      if (waiting.empty()) return std::future<Fetched>();
      return std::async(std::launch::async, &Scorer::fetch, this, take(waiting, at_once));
    };

    Summer summer(layout_, scores_.grid, options_.device);
    Progress progress("Scoring " + scores_.name, std::ssize(waiting) * std::ssize(ledgers_),
                      "forecasts");
    int64_t reused = 0;
    for (auto next = fetch_next(); next.valid();) {
      const auto fetched = next.get();
      next = fetch_next();
      std::optional<Batch> batch;
      for (auto& ledger : ledgers_) {
        if (into_parts && !ledger.part) {
          progress.advance(std::ssize(fetched.batch.starts));
          continue;
        }
        const auto starts = unfinished(ledger, fetched);
        const auto finished = std::ssize(fetched.batch.starts) - std::ssize(starts);
        reused += finished;
        if (finished > 0) progress.advance(finished);
        for (std::span<const Time> rest = starts; !rest.empty();) {
          if (!batch) batch = on_device(fetched.batch, summer);
          const auto some = take(rest, batch_size(*ledger.source));
          batch->starts.assign(some.begin(), some.end());
          keep(ledger, some, summer.run(*ledger.source, *batch));
          progress.advance(std::ssize(some));
        }
      }
    }
    if (reused > 0)
      spdlog::info("Reused the sums of {} forecasts from {}.", reused, options_.folder.string());
  }

  Batch on_device(Batch batch, Summer& summer) const {
    batch.analyses = batch.analyses.to(options_.device);
    if (climatology_) batch.climate = climatology_->at(batch.times);
    summer.prepare(batch);
    return batch;
  }

  void describe_maps() {
    for (const auto channel : layout_.maps) scores_.maps.push_back(layout_.channels[channel]);
    const auto region = frames_.region();
    const auto state =
        frames_.sequences({&scores_.example_start, 1}, layout_.map_lead, 1, 1, at::kCPU)[0];
    scores_.example_analysis =
        layout_.shrink(layout_.map_fields(region.of(state)))[0].to(at::kDouble);
    const auto& statics = dataset_.layout().statics;
    if (const auto land = std::ranges::find(statics, "lsm"); land != statics.end()) {
      scores_.land = region.of(dataset_.statics()[land - statics.begin()]).to(at::kDouble);
    }
  }

  forecast::Frames& frames_;
  const data::Dataset& dataset_;
  const ScoreOptions& options_;
  SumsLayout layout_;
  Plan plan_;
  RegionScores scores_;
  std::optional<Climatology> climatology_;
  std::vector<Ledger> ledgers_;
  std::set<Time> gaps_;
};

}  // namespace

RegionScores score_region(const std::string& name, forecast::Frames& frames, const Sources& sources,
                          const ScoreOptions& options) {
  const at::NoGradGuard no_gradients;
  return Scorer(name, frames, sources, options).run();
}

}  // namespace australis::score

#include "australis/score/score.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <future>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/threads.h"
#include "australis/parallel/ranks.h"
#include "score/area.h"

namespace australis::score {
namespace {

// Some starts' analyses, still on the CPU.
struct Fetched {
  Batch batch;
  std::map<Time, Digest> digests;  // Of the whole grid, which the models see.
};

class Scorer {
 public:
  Scorer(const std::string& name, std::span<const Part> parts, forecast::Frames& frames,
         const Sources& sources, const ScoreOptions& options)
      : name_(name), frames_(frames), options_(options) {
    const auto grid = frames.dataset().grid().crop(frames.region());
    std::vector<std::pair<std::string, Window>> windows{{name, grid.whole()}};
    for (const auto& part : parts) windows.emplace_back(part.name, cells_of(part, grid));
    plan_ =
        plan_starts(frames, sources, options,
                    plan_sums(frames.dataset().layout(), grid.whole(), false, 1, options).leads);
    fit_climatology(sources);
    for (const auto& [own_name, cells] : windows) {
      areas_.emplace_back(own_name, cells, frames, plan_, climatology_ ? &*climatology_ : nullptr,
                          options);
    }
    for (const bool first : {true, false}) {
      for (auto& area : areas_) {
        if (parallel::is_first() == first) area.open_ledgers();
      }
      if (first) parallel::barrier();
    }
  }

  std::vector<RegionScores> run() {
    if (parallel::place().size > 1) share_out();
    if (!parallel::is_first()) return std::vector<RegionScores>(areas_.size());
    sum_starts(plan_.starts, false);
    auto starts = plan_.starts;
    std::erase_if(starts, [&](Time start) { return gaps_.contains(start); });
    if (starts.empty()) fail("Missing values in the forecast files spoil every start.");
    std::vector<RegionScores> all;
    for (auto& area : areas_) {
      all.push_back(area.scores(starts));
      if (all.size() > 1) all.back().part_of = name_;
    }
    return all;
  }

 private:
  void fit_climatology(const Sources& required) {
    const auto needs_it = [](const auto& source) { return source->facts().climatology; };
    if (options_.climatology) {
      climatology_ = Climatology::fit(frames_.dataset(), frames_.region(), *options_.climatology,
                                      plan_.times(plan_.starts, plan_.history), options_.device);
    }
    if (climatology_) return;
    const bool needed = std::ranges::any_of(required, needs_it);
    std::erase_if(plan_.sources, needs_it);
    if (!options_.climatology) {
      if (needed)
        fail<ConfigError>(
            "The climatology needs its years. Set score.climatology or train.period.");
      return;
    }
    const auto cause =
        fmt::format("The data lacks some hours of the day in {}", to_string(*options_.climatology));
    if (needed)
      fail("{}, so there is no climatology. Set score.climatology to dates that it has.", cause);
    spdlog::info("{}, so there is no climatology, anomaly correlation or activity.", cause);
  }

  void for_each_ledger(const std::function<void(Ledger&)>& act) {
    for (auto& area : areas_) std::ranges::for_each(area.ledgers(), act);
  }

  // Each rank runs the models on its share, after which the first finds every start finished.
  void share_out() {
    for_each_ledger([](Ledger& ledger) {
      if (ledger.store.reusable()) ledger.part = ledger.store.part(parallel::place().rank);
    });
    sum_starts(parallel::share_of<Time>(plan_.starts), true);
    for_each_ledger([](Ledger& ledger) { ledger.part.reset(); });
    parallel::barrier();
    if (parallel::is_first()) for_each_ledger([](Ledger& ledger) { ledger.store.absorb_parts(); });
  }

  int64_t batch_size(const Source& source) const {
    const int64_t members = source.facts().members;
    if (options_.batch_size > 0) return std::max<int64_t>(options_.batch_size / members, 1);
    if (source.facts().batch_size > 0) return source.facts().batch_size;
    // A CPU is fastest on what fits its cache.
    return std::max<int64_t>(
        (options_.device.is_cpu() ? 2 : states_at_once(frames_.dataset())) / members, 1);
  }

  Fetched fetch(std::span<const Time> starts) const {
    if (options_.device.is_cpu()) run_serially_on_this_thread();
    Fetched fetched{{{starts.begin(), starts.end()}, plan_.times(starts, plan_.history)}};
    const auto& times = fetched.batch.times;
    const auto states = frames_.sequences(times, plan_.spacing, 0, 1, at::kCPU)[0];
    const auto all = frames_.summaries(times);
    for (size_t i = 0; i < times.size(); ++i) fetched.digests[times[i]] = all[i].digest;
    fetched.batch.analyses = frames_.region().of(states).contiguous();
    return fetched;
  }

  // Notes the key of each start, and returns those that some area has no record of yet.
  std::vector<Time> unfinished(size_t place, const Fetched& fetched) {
    const auto& source = *plan_.sources[place];
    std::vector<Time> starts;
    for (const auto start : fetched.batch.starts) {
      auto inputs = fmt::format("{} {} {}", to_string(start), start == plan_.starts.front(),
                                source.other_inputs(start, leads_of(source.facts(), plan_.leads)));
      for (const auto time : plan_.times({&start, 1}, source.facts().history)) {
        inputs += fmt::format(" {}", fetched.digests.at(time));
      }
      bool finished = true;
      for (auto& area : areas_) {
        auto& ledger = area.ledgers()[place];
        ledger.keys[start] = digest(inputs);
        finished &= ledger.store.contains(ledger.keys[start]);
      }
      if (!finished) starts.push_back(start);
    }
    return starts;
  }

  // The source forecasts once, whatever the number of areas.
  void sum_forecasts(size_t place, const Batch& batch) {
    auto& source = *plan_.sources[place];
    for (auto& area : areas_) area.begin(place, batch.starts);
    auto divergence = source.forecast(batch, leads_of(source.facts(), plan_.leads),
                                      [&](Hours lead, const at::Tensor& state) {
                                        for (auto& area : areas_) area.add(lead, state);
                                      });
    divergence.resize(batch.starts.size());
    for (auto& area : areas_) area.keep(divergence, gaps_);
  }

  void sum_starts(std::span<const Time> waiting, bool into_parts) {
    const auto& sources = plan_.sources;
    int64_t largest = 1;
    for (const auto& source : sources) largest = std::max(largest, batch_size(*source));
    const auto at_once =
        largest * std::max<int64_t>(1, states_at_once(frames_.dataset()) / largest);

    const auto fetch_next = [&] {
      if (waiting.empty()) return std::future<Fetched>();
      return in_background([this, starts = take(waiting, at_once)] { return fetch(starts); });
    };

    Progress progress("Scoring " + name_, std::ssize(waiting) * std::ssize(sources), "forecasts");
    int64_t reused = 0;
    for (auto next = fetch_next(); next.valid();) {
      const auto fetched = next.get();
      next = fetch_next();
      std::optional<Batch> batch;
      for (size_t place = 0; place < sources.size(); ++place) {
        if (into_parts && !areas_.front().ledgers()[place].part) {
          progress.advance(std::ssize(fetched.batch.starts));
          continue;
        }
        const auto starts = unfinished(place, fetched);
        const auto finished = std::ssize(fetched.batch.starts) - std::ssize(starts);
        reused += finished;
        if (finished > 0) progress.advance(finished);
        for (std::span<const Time> rest = starts; !rest.empty();) {
          if (!batch) batch = on_device(fetched.batch);
          const auto some = take(rest, batch_size(*sources[place]));
          batch->starts.assign(some.begin(), some.end());
          sum_forecasts(place, *batch);
          progress.advance(std::ssize(some));
        }
      }
    }
    if (reused > 0)
      spdlog::info("Reused the sums of {} forecasts from {}.", reused, options_.folder.string());
  }

  Batch on_device(Batch batch) {
    batch.analyses = batch.analyses.to(options_.device);
    if (climatology_) batch.climate = climatology_->at(batch.times);
    for (auto& area : areas_) area.prepare(batch);
    return batch;
  }

  std::string name_;
  forecast::Frames& frames_;
  const ScoreOptions& options_;
  Plan plan_;
  std::optional<Climatology> climatology_;
  std::deque<Area> areas_;  ///< The whole region, then its parts.
  std::set<Time> gaps_;
};

}  // namespace

std::vector<RegionScores> score_with_parts(const std::string& name, std::span<const Part> parts,
                                           forecast::Frames& frames, const Sources& sources,
                                           const ScoreOptions& options) {
  const at::NoGradGuard no_gradients;
  return Scorer(name, parts, frames, sources, options).run();
}

RegionScores score_region(const std::string& name, forecast::Frames& frames, const Sources& sources,
                          const ScoreOptions& options) {
  return std::move(score_with_parts(name, {}, frames, sources, options).front());
}

}  // namespace australis::score

#pragma once

#include "australis/score/score.h"
#include "support/support.h"
#include "support/weather.h"

namespace australis::testing {

/// Random weather on a few cells far from the equator, where the weights of the rows differ.
inline data::Contents random_weather(int64_t count, const Layout& layout = {.levels = {500}}) {
  at::manual_seed(0);
  data::Contents contents{Grid::regular({80, 30, -20, 20}, 10), layout};
  for (int64_t i = 0; i < count; ++i) contents.times.push_back(kFirstTime + i * Hours(6));
  contents.values = at::randn({count, layout.size(), 6, 5});
  contents.statics = at::rand({std::ssize(layout.statics), 6, 5});
  return contents;
}

/// Forecasts by a rule of the test's own, and counts the starts that it is asked for.
class RuleSource : public score::Source {
 public:
  using Rule = std::function<at::Tensor(const score::Batch& batch, Hours lead)>;

  RuleSource(score::SourceFacts facts, Rule rule)
      : Source(std::move(facts)), rule_(std::move(rule)) {}

  std::vector<std::string> forecast(const score::Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    for (const auto lead : leads) receive(lead, rule_(batch, lead));
    starts += std::ssize(batch.starts);
    return {};
  }

  int64_t starts = 0;

 private:
  Rule rule_;
};

/// The truth, plus `offset`.
inline std::shared_ptr<RuleSource> offset_source(score::SourceFacts facts, double offset) {
  return std::make_shared<RuleSource>(std::move(facts),
                                      [offset](const score::Batch& batch, Hours lead) {
                                        return batch.after(batch.analyses, lead) + offset;
                                      });
}

/// In a folder of its own, unless `options` names one.
inline score::RegionScores score_of(const data::Contents& contents, const score::Sources& sources,
                                    score::ScoreOptions options, const std::string& name = "home") {
  const TemporaryFolder folder;
  if (options.folder.empty()) options.folder = folder.path();
  options.device = ops::choose_compute().device;
  forecast::Frames frames(data::in_memory(contents));
  return score::score_region(name, frames, sources, options);
}

inline double value(const score::RegionScores& region, size_t model, const score::Measure& measure,
                    int64_t lead = 0) {
  return region.models.at(model).values[lead][region.find(measure).value()].item<double>();
}

}  // namespace australis::testing

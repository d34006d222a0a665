#include <utility>

#include "australis/score/source.h"

namespace australis::score {
namespace {

class Baseline : public Source {
 public:
  using Rule = at::Tensor (*)(const Batch& batch, Hours lead);

  Baseline(std::string name, std::string description, Hours history, Rule rule)
      : Source({.name = name,
                .description = std::move(description),
                .identity = std::move(name),
                .step = Hours(1),
                .history = history}),
        rule_(rule) {}

  void needs_climatology() { facts_.climatology = true; }

  std::vector<std::string> forecast(const Batch& batch, std::span<const Hours> leads,
                                    const Receiver& receive) override {
    for (const auto lead : leads) receive(lead, rule_(batch, lead));
    return {};
  }

 private:
  Rule rule_;
};

}  // namespace

std::shared_ptr<Source> persistence() {
  return std::make_shared<Baseline>(
      "persistence", "The analysis at the start", Hours(0),
      [](const Batch& batch, Hours) { return batch.after(batch.analyses, Hours(0)); });
}

std::shared_ptr<Source> same_hour_yesterday() {
  return std::make_shared<Baseline>(
      "yesterday", "The latest analysis, up to the start, from the same hour of the day", Hours(18),
      [](const Batch& batch, Hours lead) {
        return batch.after(batch.analyses, lead - std::chrono::ceil<std::chrono::days>(lead));
      });
}

std::shared_ptr<Source> climatology() {
  auto source = std::make_shared<Baseline>(
      "climatology", "The climatology at the valid time", Hours(0),
      [](const Batch& batch, Hours lead) { return batch.after(batch.climate, lead); });
  source->needs_climatology();
  return source;
}

}  // namespace australis::score

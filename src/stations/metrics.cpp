#include "stations/metrics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

namespace australis::stations {

Metrics measure(const at::Tensor& probabilities, const at::Tensor& labels) {
  const auto classes = probabilities.size(1);
  const auto truth = at::one_hot(labels, classes).to(at::kDouble);
  const auto answer = at::one_hot(probabilities.argmax(1), classes).to(at::kDouble);
  const auto hits = (truth * answer).sum(0);
  const auto observed = truth.sum(0);
  const auto predicted = answer.sum(0);
  const auto counted = classes == 2 ? at::arange(2) == 1 : observed + predicted > 0;
  const auto share = [&](const at::Tensor& total) {
    return (hits / total).nan_to_num(0).masked_select(counted).mean().item<double>();
  };
  return {.accuracy = hits.sum().item<double>() / labels.size(0),
          .precision = share(predicted),
          .recall = share(observed),
          .f1 = share((predicted + observed) / 2),
          .brier = (probabilities - truth).square().sum(1).mean().item<double>() / 2};
}

std::vector<Curve> learning_curves(const StationResult& result, double Metrics::* metric) {
  std::vector<Curve> curves;
  std::map<std::string, std::map<double, std::vector<double>>> values;
  for (const auto& score : result.scores) {
    if (!values.contains(score.rule)) curves.push_back({score.rule});
    values[score.rule][score.fraction].push_back(score.metrics.*metric);
  }
  for (auto& curve : curves) {
    for (const auto& [fraction, seeds] : values[curve.rule]) {
      const auto sample = at::tensor(seeds, at::kDouble);
      curve.points.push_back({fraction, sample.mean().item<double>(),
                              seeds.size() > 1 ? sample.std().item<double>() : 0});
    }
  }
  return curves;
}

std::vector<std::vector<std::string>> summary_rows(const StationResult& result) {
  if (result.scores.empty()) return {};
  std::vector<std::vector<std::string>> rows{{"rule", "labels"}};
  const bool several_seeds = result.scores.front().seed != result.scores.back().seed;
  for (const auto& [name, metric] : kMetrics) {
    rows[0].emplace_back(name);
    const auto curves = learning_curves(result, metric);
    size_t row = 0;
    const auto add = [&](const std::string& rule, const CurvePoint& point) {
      if (++row == rows.size()) rows.push_back({rule, fmt::format("{:g}%", 100 * point.fraction)});
      rows[row].push_back(fmt::format("{:.4f}", point.mean) +
                          (several_seeds ? fmt::format(" +- {:.4f}", point.deviation) : ""));
    };
    add("none", curves.front().points.front());
    for (const auto& curve : curves) add(curve.rule, curve.points.back());
  }
  return rows;
}

}  // namespace australis::stations

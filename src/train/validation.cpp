#include "australis/train/validation.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "australis/core/table.h"

namespace australis::train {
namespace {

// A variable's run of channels.
struct Levels {
  std::string variable;
  int64_t first = 0;
  int64_t count = 0;

  at::Tensor of(const at::Tensor& errors) const { return errors.narrow(1, first, count); }
};

std::vector<Levels> variables_of(const Layout& layout) {
  std::vector<Levels> all;
  int64_t position = 0;
  for (const auto& channel : layout.channels()) {
    if (all.empty() || all.back().variable != channel.variable)
      all.push_back({channel.variable, position});
    ++all.back().count;
    ++position;
  }
  return all;
}

// The first lead, the last, and evenly spaced ones between, so that a row fits a terminal.
std::vector<int64_t> shown_leads(int64_t leads) {
  constexpr int64_t kMostColumns = 8;
  const int64_t stride = (leads + kMostColumns - 1) / kMostColumns;
  std::vector<int64_t> shown{0};
  for (int64_t lead = (leads - 1) % stride; lead < leads; lead += stride) {
    if (lead > 0) shown.push_back(lead);
  }
  return shown;
}

}  // namespace

std::string ValidationErrors::table() const {
  const auto leads = shown_leads(tuned.size(0));
  std::vector<std::vector<std::string>> rows{{"RMSE, as % of"}};
  for (const int64_t lead : leads)
    rows[0].push_back(fmt::format("{} h", (lead + 1) * step.count()));
  for (const auto& levels : variables_of(layout)) {
    for (const auto& [name, rival] : {std::pair("base", base), {"persistence", persistence}}) {
      const auto shares = 100 * levels.of(tuned / rival).mean(1);
      auto& row = rows.emplace_back(std::vector{fmt::format("{}, {}", levels.variable, name)});
      for (const int64_t lead : leads)
        row.push_back(fmt::format("{:.0f}", shares[lead].item<double>()));
    }
  }
  return aligned(rows);
}

std::string ValidationErrors::csv() const {
  const auto all = at::stack({tuned, base, persistence}, 2);
  const auto errors = all.accessor<double, 3>();
  const auto channels = layout.channels();
  std::string text = "variable,level,lead_hours,finetuned,base,persistence\n";
  for (int64_t channel = 0; channel < std::ssize(channels); ++channel) {
    const auto& [variable, level] = channels[channel];
    for (int64_t lead = 0; lead < errors.size(0); ++lead) {
      const auto row = errors[lead][channel];
      text += fmt::format("{},{},{},{:.7g},{:.7g},{:.7g}\n", variable,
                          level == 0 ? "" : std::to_string(level), (lead + 1) * step.count(),
                          row[0], row[1], row[2]);
    }
  }
  return text;
}

std::vector<std::string> ValidationErrors::setbacks() const {
  constexpr double kClearlyWorse = 5;  // Percent. Among many fields and leads, less may be chance.
  const auto channels = layout.channels();
  std::vector<std::string> sentences;
  for (const auto& levels : variables_of(layout)) {
    const auto change = 100 * (levels.of(tuned / base).nan_to_num(1) - 1);
    const auto mean = change.mean().item<double>();
    const auto worst = change.max().item<double>();
    if (mean <= 0 && worst < kClearlyWorse) continue;
    const auto place = change.argmax().item<int64_t>();
    sentences.push_back(fmt::format(
        "{} ends worse than the base: its RMSE is up by {:.1f}% for {} at {} h, and changes by "
        "{:+.1f}% on average",
        levels.variable, worst, to_string(channels[levels.first + place % levels.count]),
        (place / levels.count + 1) * step.count(), mean));
  }
  return sentences;
}

}  // namespace australis::train

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "australis/core/table.h"
#include "australis/io/files.h"
#include "australis/score/scores.h"

namespace australis::score {
namespace {

std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:.9g}", value) : "nan";
}

std::string key(const Measure& measure, Hours lead) {
  const auto& [variable, level] = measure.channel;
  return fmt::format("{},{},{},{}", variable, level == 0 ? "" : std::to_string(level), lead.count(),
                     measure.metric);
}

// The last column, which exists only if some score has a caveat.
class Notes {
 public:
  explicit Notes(std::span<const RegionScores> regions) {
    for (const auto& region : regions) {
      for (const auto& model : region.models) any_ = any_ || !model.caveats().empty();
    }
  }

  std::string header() const { return any_ ? ",note\n" : "\n"; }

  std::string of(std::initializer_list<const ModelScores*> models) const {
    std::vector<std::string> all;
    for (const auto* model : models) {
      for (auto& caveat : model->caveats()) {
        if (std::ranges::count(all, caveat) == 0) all.push_back(std::move(caveat));
      }
    }
    return any_ ? fmt::format(",{}\n", csv_cell(fmt::format("{}", fmt::join(all, "; ")))) : "\n";
  }

 private:
  bool any_ = false;
};

// Calls `row` with the place and the key columns of each entry that is defined.
void for_each_row(const RegionScores& region, const at::Tensor& defined, const auto& row) {
  const auto present = defined.accessor<bool, 2>();
  for (int64_t measure = 0; measure < std::ssize(region.measures); ++measure) {
    for (int64_t lead = 0; lead < std::ssize(region.leads); ++lead) {
      if (present[lead][measure])
        row(lead, measure, key(region.measures[measure], region.leads[lead]));
    }
  }
}

std::string scores_table(std::span<const RegionScores> regions, const Notes& notes) {
  auto text = "region,model,variable,level,lead_hours,metric,value,starts" + notes.header();
  for (const auto& region : regions) {
    for (const auto& model : region.models) {
      const auto names = csv_cell(region.name) + ',' + csv_cell(model.name);
      const auto note = notes.of({&model});
      const auto values = model.values.accessor<double, 2>();
      for_each_row(region, model.defined,
                   [&](int64_t lead, int64_t measure, const std::string& columns) {
                     text += fmt::format("{},{},{},{}{}", names, columns,
                                         number(values[lead][measure]), region.starts.size(), note);
                   });
    }
  }
  return text;
}

std::string differences_table(std::span<const RegionScores> regions, const Notes& notes) {
  auto text =
      "region,model,reference_region,reference,variable,level,lead_hours,metric,difference,low,"
      "high,starts" +
      notes.header();
  for (const auto& pair : comparisons(regions)) {
    const auto names =
        fmt::format("{},{},{},{}", csv_cell(pair.region->name), csv_cell(pair.model->name),
                    csv_cell(pair.reference_region->name), csv_cell(pair.reference->name));
    const auto note = notes.of({pair.model, pair.reference});
    const auto differences = pair.difference.accessor<double, 2>();
    const auto margins = pair.margin.accessor<double, 2>();
    for_each_row(*pair.region, pair.model->defined & pair.reference->defined,
                 [&](int64_t lead, int64_t measure, const std::string& columns) {
                   const double difference = differences[lead][measure];
                   const double margin = margins[lead][measure];
                   text += fmt::format("{},{},{},{},{},{}{}", names, columns, number(difference),
                                       number(difference - margin), number(difference + margin),
                                       pair.region->starts.size(), note);
                 });
  }
  return text;
}

}  // namespace

void write_tables(const std::filesystem::path& folder, std::span<const RegionScores> regions) {
  const Notes notes(regions);
  io::write_text(folder / "scores.csv", scores_table(regions, notes));
  io::write_text(folder / "differences.csv", differences_table(regions, notes));
}

}  // namespace australis::score

#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "australis/core/grid.h"
#include "australis/weights/static_pickle.h"
#include "formats/readers.h"

namespace australis::formats {
namespace {

class TensorField final : public Field {
 public:
  explicit TensorField(const at::Tensor& values) : values_(values.to(at::kFloat)) {}

  void plan(std::span<const Slab> slabs, const Cells& cells,
            std::vector<Job>& jobs) const override {
    jobs.emplace_back([this, slabs, &cells] {
      const auto cut = values_.index_select(0, at::tensor(cells.rows))
                           .index_select(1, at::tensor(cells.columns));
      for (const auto& slab : slabs) at::from_blob(slab.values, cut.sizes(), at::kFloat).copy_(cut);
    });
  }

 private:
  at::Tensor values_;
};

}  // namespace

// The pickle has no coordinates: its fields are global, from 90 N and 0 E.
Fields pickle_fields(const io::LocalFile& file) {
  Fields fields;
  for (const auto& [name, values] : weights::read_static_pickle(file.path())) {
    const auto field = std::make_shared<TensorField>(values);
    field->file = file.label();
    field->name = name;
    fields.push_back(field);
    if (values.dim() != 2 || values.size(0) < 2 || values.size(1) != 2 * (values.size(0) - 1)) {
      field->refusal = "it is not a global grid from pole to pole, such as 721 by 1440";
      continue;
    }
    const double spacing = 360.0 / values.size(1);
    const auto globe = Grid::regular({90, -90, 0, 360 - spacing}, spacing);
    field->axes = std::make_shared<Axes>(Axes{globe.latitudes, globe.longitudes});
    field->records = std::make_shared<std::vector<Record>>(1);
  }
  return fields;
}

}  // namespace australis::formats

#include "formats/array_field.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/packing.h"

namespace australis::formats {
namespace {

// Neighbouring cells of the grid that are neighbours in the array too.
struct Run {
  int64_t cell;
  int64_t stored;
  int64_t step;  // 1 or -1
  int64_t count;
};

// What one chunk holds of the grid's rows, or of its columns.
struct Strip {
  int64_t origin = 0;
  int64_t lowest = std::numeric_limits<int64_t>::max();
  int64_t highest = 0;
  std::vector<Run> runs;
};

struct Plane {
  Index index;  // With 0 on the horizontal axes.
  float* values;
};

// The planes that lie in the same chunks.
struct Stack {
  std::vector<Plane> planes;
  std::set<int64_t> positions;
};

std::vector<std::shared_ptr<Strip>> strips(const std::vector<int64_t>& indices, int64_t chunk) {
  std::map<int64_t, Strip> by_chunk;
  for (int64_t cell = 0; cell < std::ssize(indices); ++cell) {
    const int64_t stored = indices[cell];
    auto& [origin, lowest, highest, runs] = by_chunk[stored / chunk];
    origin = stored / chunk * chunk;
    lowest = std::min(lowest, stored);
    highest = std::max(highest, stored);
    if (!runs.empty() && runs.back().cell + runs.back().count == cell) {
      auto& run = runs.back();
      if (run.count == 1 && stored == run.stored - 1) run.step = -1;
      if (stored == run.stored + run.step * run.count) {
        ++run.count;
        continue;
      }
    }
    runs.push_back({cell, stored, 1, 1});
  }
  std::vector<std::shared_ptr<Strip>> all;
  all.reserve(by_chunk.size());
  for (auto& [number, strip] : by_chunk) all.push_back(std::make_shared<Strip>(std::move(strip)));
  return all;
}

}  // namespace

// All that one reading takes from one chunk.
struct ArrayField::Visit {
  Index origin;
  std::shared_ptr<const Stack> stack;
  std::shared_ptr<const Strip> rows;
  std::shared_ptr<const Strip> columns;
};

ArrayField::~ArrayField() { blocks_->forget(*array_); }

// An array in one piece is read about a million wanted values at a time.
Index ArrayField::chunk_shape(const Cells& cells) const {
  if (!array_->chunk.empty()) return array_->chunk;
  Index chunk = array_->shape;
  int64_t room = (1 << 20) / (std::ssize(cells.rows) * std::ssize(cells.columns));
  for (size_t axis = chunk.size(); axis-- > 0;) {
    if (axis == row_axis || axis == column_axis) continue;
    chunk[axis] = std::clamp<int64_t>(room, 1, chunk[axis]);
    room /= chunk[axis];
  }
  return chunk;
}

std::vector<ArrayField::Visit> ArrayField::visits(std::span<const Slab> slabs,
                                                  const Cells& cells) const {
  const Index chunk = chunk_shape(cells);
  std::map<Index, Stack> stacks;
  for (const auto& slab : slabs) {
    Index index(chunk.size(), 0);
    if (level_axis) index[*level_axis] = slab.level;
    int64_t rest = slab.position;
    for (size_t i = record_axes.size(); i-- > 0;) {
      index[record_axes[i]] = rest % array_->shape[record_axes[i]];
      rest /= array_->shape[record_axes[i]];
    }
    Index origin = index;
    for (size_t axis = 0; axis < chunk.size(); ++axis) origin[axis] -= index[axis] % chunk[axis];
    auto& stack = stacks[origin];
    stack.planes.push_back({index, slab.values});
    stack.positions.insert(slab.position);
  }

  const auto row_strips = strips(cells.rows, chunk[row_axis]);
  const auto column_strips = strips(cells.columns, chunk[column_axis]);
  std::vector<Visit> all;
  for (auto& [origin, stack] : stacks) {
    const auto shared = std::make_shared<const Stack>(std::move(stack));
    for (const auto& rows : row_strips) {
      for (const auto& columns : column_strips) {
        all.push_back({origin, shared, rows, columns});
        all.back().origin[row_axis] = rows->origin;
        all.back().origin[column_axis] = columns->origin;
      }
    }
  }
  return all;
}

Need ArrayField::need(const Visit& visit) const {
  Need need{visit.origin, {}, Index(visit.origin.size(), 1)};
  need.extent[row_axis] = visit.rows->highest - visit.rows->lowest + 1;
  need.extent[column_axis] = visit.columns->highest - visit.columns->lowest + 1;
  for (const auto& plane : visit.stack->planes) {
    auto& corner = need.corners.emplace_back(plane.index);
    corner[row_axis] = visit.rows->lowest;
    corner[column_axis] = visit.columns->lowest;
  }
  return need;
}

void ArrayField::read(const Visit& visit, int64_t width) const {
  const Array& array = *array_;
  Need whole{visit.origin, {visit.origin}, array.chunk};
  int64_t records_held = 0;
  if (!array.chunk.empty()) {
    for (size_t axis = 0; axis < array.chunk.size(); ++axis) {
      whole.extent[axis] = std::min(array.chunk[axis], array.shape[axis] - visit.origin[axis]);
    }
    records_held = 1;
    for (const size_t axis : record_axes) records_held *= whole.extent[axis];
  }
  const bool keep =
      std::ssize(visit.stack->positions) < records_held &&
      product_up_to(array.chunk, kLargestChunk) * array.type.width <= kBlockCacheBytes / 4;
  const Block block = keep ? blocks_->get(array, visit.origin, [&] { return array.fetch(whole); })
                           : array.fetch(need(visit));

  const Packing packing(array);
  const int64_t row_stride = block.strides[row_axis];
  const int64_t column_stride = block.strides[column_axis];
  with_type(array.type, [&]<typename Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(block.bytes.data());
    for (const auto& plane : visit.stack->planes) {
      const int64_t base = block.offset(plane.index);
      for (const auto& rows : visit.rows->runs) {
        for (int64_t i = 0; i < rows.count; ++i) {
          const int64_t row = base + (rows.stored + i * rows.step) * row_stride;
          for (const auto& run : visit.columns->runs) {
            packing.unpack(stored + (row + run.stored * column_stride), run.step * column_stride,
                           run.count, plane.values + (rows.cell + i) * width + run.cell);
          }
        }
      }
    }
  });
}

void ArrayField::plan(std::span<const Slab> slabs, const Cells& cells,
                      std::vector<Job>& jobs) const {
  for (auto& visit : visits(slabs, cells)) {
    jobs.emplace_back([this, visit = std::move(visit), width = std::ssize(cells.columns)] {
      read(visit, width);
    });
  }
}

int64_t ArrayField::stored_bytes(std::span<const Slab> slabs, const Cells& cells) const {
  const auto all = visits(slabs, cells);
  if (all.empty()) return 0;
  const auto sample = array_->stored_bytes(need(all[all.size() / 2]));
  return sample ? *sample * std::ssize(all) : Field::stored_bytes(slabs, cells);
}

}  // namespace australis::formats

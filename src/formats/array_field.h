#pragma once

#include "australis/core/context.h"
#include "australis/formats/field.h"
#include "formats/block_cache.h"

namespace australis::formats {

/// A field held in an array with any order of axes and any chunking. A record's position is its
/// row-major index over `record_axes`.
class ArrayField final : public Field {
 public:
  explicit ArrayField(std::shared_ptr<const Array> array) : array_(std::move(array)) {}
  ~ArrayField() override;

  void plan(std::span<const Slab> slabs, const Cells& cells, std::vector<Job>& jobs) const override;
  int64_t stored_bytes(std::span<const Slab> slabs, const Cells& cells) const override;

  size_t row_axis = 0;
  size_t column_axis = 0;
  std::optional<size_t> level_axis;
  std::vector<size_t> record_axes;

 private:
  struct Visit;

  Index chunk_shape(const Cells& cells) const;
  std::vector<Visit> visits(std::span<const Slab> slabs, const Cells& cells) const;
  Need need(const Visit& visit) const;
  void read(const Visit& visit, int64_t width) const;

  std::shared_ptr<const Array> array_;
  std::shared_ptr<BlockCache> blocks_ = Context::current().cache<BlockCache>();
};

}  // namespace australis::formats

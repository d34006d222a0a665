#include "data/collection.h"

#include <ATen/ATen.h>
#include <sys/mman.h>

#include <deque>
#include <set>

#include "australis/core/error.h"
#include "australis/core/threads.h"
#include "data/planes.h"

namespace australis::data {
namespace {

using Slabs = std::map<const formats::Field*, std::vector<formats::Slab>>;

// Faulting in gigabytes 4 KiB at a time would take as long as decoding them.
at::Tensor empty_in_huge_pages(at::IntArrayRef shape) {
  constexpr size_t kHugePage = size_t{2} << 20;
  auto tensor = at::empty(shape, at::kFloat);
  void* start = tensor.data_ptr();
  size_t size = tensor.nbytes();
  if (std::align(kHugePage, 8 * kHugePage, start, size) != nullptr) {
    madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  return tensor;
}

// One channel at one time. Its first copy is read straight into the result.
struct Plane {
  std::vector<Term> terms;
  std::vector<Copy> copies;  // Of each term in turn.
};

void combine(const Plane& plane, const Series& series, const Stamp& stamp) {
  const auto result = plane.copies.front().values;
  const Copy* copy = plane.copies.data();
  for (const auto& term : plane.terms) {
    for (size_t i = 0; i < term.copies.size(); ++i) {
      standardise(copy[i]);
      if (i > 0) merge(*copy, copy[i], series, stamp);
    }
    if (copy != plane.copies.data()) {
      for (size_t cell = 0; cell < result.size(); ++cell)
        result[cell] += term.sign * copy->values[cell];
    }
    copy += term.copies.size();
  }
}

}  // namespace

Collection::Collection(std::vector<Series> series, Grid grid, bool check_values)
    : series_(std::move(series)), grid_(std::move(grid)), check_values_(check_values) {
  for (const auto& one : series_) {
    for (const auto& part : one.parts) {
      const formats::Field& field = *part.field;
      if (!cells_.contains(field.axes.get())) cells_[field.axes.get()] = cells_in(field, grid_);
    }
  }
}

std::vector<Stamp> Collection::stamps() const {
  std::vector<Stamp> common;
  std::set<const void*> seen;
  for (const auto& series : series_) {
    if (!seen.insert(series.entries.get()).second) continue;
    auto own = series.stamps();
    if (seen.size() > 1) {
      std::erase_if(own,
                    [&](const Stamp& stamp) { return !std::ranges::binary_search(common, stamp); });
    }
    common = std::move(own);
  }
  return common;
}

std::vector<Term> Collection::terms(const Series& series, const Stamp& stamp) {
  auto found = series.terms(stamp);
  if (found.empty()) fail("The data lacks {} at {}.", series.name(), to_string(stamp));
  return found;
}

at::Tensor Collection::read(std::span<const Stamp> stamps) const {
  const size_t cells = grid_.rows() * grid_.columns();
  auto states =
      empty_in_huge_pages({std::ssize(stamps), std::ssize(series_), grid_.rows(), grid_.columns()});
  std::deque<std::vector<float>> spare;
  std::vector<Plane> planes;
  planes.reserve(stamps.size() * series_.size());
  Slabs slabs;
  for (const auto& stamp : stamps) {
    for (const auto& series : series_) {
      float* result = states.data_ptr<float>() + planes.size() * cells;
      auto& plane = planes.emplace_back(Plane{terms(series, stamp)});
      for (const auto& term : plane.terms) {
        for (const auto& entry : term.copies) {
          const Part& part = series.parts[entry.part];
          float* values = plane.copies.empty() ? result : spare.emplace_back(cells).data();
          // A rate that is described as it is stored has no period, and is shown for an hour.
          const auto period =
              series.accumulation > Hours(0) ? entry.stamp.valid - entry.since : Hours(1);
          plane.copies.push_back(
              {{values, cells}, &part, std::chrono::duration<double>(period).count()});
          slabs[part.field.get()].push_back({entry.position, part.level, values});
        }
      }
    }
  }

  std::vector<formats::Job> jobs;
  int threads = at::get_num_threads();
  for (const auto& [field, wanted] : slabs) {
    field->plan(wanted, cells_.at(field->axes.get()), jobs);
    threads = std::max(threads, field->connections);
  }
  in_parallel(std::ssize(jobs), threads, [&](int64_t index) { jobs[index](); });

  on_all_cores(std::ssize(stamps), [&](int64_t time) {
    const Plane* plane = planes.data() + time * series_.size();
    for (const auto& series : series_) {
      const Copy& result = plane->copies.front();

      const auto [scale, offset, per_second] = result.part->conversion;
      const bool as_stored = plane->copies.size() == 1 && scale == 1 && offset == 0 && !per_second;
      if (!as_stored || !is_sound(result.values, series)) {
        combine(*plane, series, stamps[time]);
        if (series.variable->declared) mend_declared(result, *series.variable);
        const auto problem = check_values_ && !is_sound(result.values, series)
                                 ? find_impossible(result, series, stamps[time], grid_)
                                 : std::nullopt;
        if (problem) throw Error(*problem);
      }
      // Packing leaves dry cells slightly negative.
      if (series.variable->precipitation && check_values_) {
        for (float& value : result.values) value = std::max(value, 0.0F);
      }
      ++plane;
    }
  });
  return states;
}

int64_t Collection::stored_bytes(std::span<const Stamp> stamps) const {
  Slabs slabs;
  for (const auto& stamp : stamps) {
    for (const auto& series : series_) {
      for (const auto& term : terms(series, stamp)) {
        for (const auto& entry : term.copies) {
          const Part& part = series.parts[entry.part];
          slabs[part.field.get()].push_back({entry.position, part.level, nullptr});
        }
      }
    }
  }
  int64_t total = 0;
  for (const auto& [field, wanted] : slabs)
    total += field->stored_bytes(wanted, cells_.at(field->axes.get()));
  return total;
}

}  // namespace australis::data

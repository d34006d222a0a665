#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <string>

#include "australis/core/context.h"

/// The processes of one job under mpirun or srun. Unless the Context says otherwise, there is
/// one rank and nothing here costs anything. Only the thread that joined may communicate, and every
/// rank must make the same calls in the same order.
namespace australis::parallel {

/// Starts MPI, if a launcher started this process, and gives its place for a Context.
Place join();
/// Ends MPI. A `status` other than 0 ends every other rank too, at once.
void leave(int status);

inline const Place& place() { return Context::current().place(); }
/// The first rank writes whatever is written once.
inline bool is_first() { return place().rank == 0; }

/// This rank's run of `items`. Shares differ by at most one item, and may be empty.
template <typename Item>
std::span<const Item> share_of(std::span<const Item> items, const Place& where = place()) {
  const auto edge = [&](size_t rank) {
    return (items.size() * rank + where.size - 1) / where.size;
  };
  return items.subspan(edge(where.rank), edge(where.rank + 1) - edge(where.rank));
}

/// Replaces a contiguous float32 or float64 tensor with its sum over the ranks.
void sum(const at::Tensor& tensor);
double sum(double value);
/// The first rank's text.
std::string broadcast(std::string text);
void barrier();
/// Throws Cancelled on every rank if any has been asked to stop.
void throw_if_cancelled();

}  // namespace australis::parallel

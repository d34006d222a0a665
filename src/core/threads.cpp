#include "australis/core/threads.h"

#include <ATen/Parallel.h>
#include <omp.h>

namespace australis {

void run_serially_on_this_thread() {
  at::internal::lazy_init_num_threads();  // Or ATen's first operation would undo the next line.
  omp_set_num_threads(1);
}

}  // namespace australis

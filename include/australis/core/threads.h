#pragma once

namespace australis {

/// Keeps this thread's tensor operations on this thread. Background work calls it, since a second
/// team of spinning OpenMP threads would take the cores from the model.
void run_serially_on_this_thread();

}  // namespace australis

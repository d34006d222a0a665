#pragma once

#include "australis/core/context.h"

/// For a program that mpirun or srun may have started.
namespace australis::jobs {

/// Starts MPI if a launcher started this process, and gives its place for Experiment::share_among.
Place join_launcher();
/// Ends MPI, if it was started. A `status` other than 0 ends every other rank too, at once.
void leave_launcher(int status);

}  // namespace australis::jobs

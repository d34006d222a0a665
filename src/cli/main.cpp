#include <cstdio>
#include <cstdlib>

#include "australis/jobs/launcher.h"
#include "cli/command.h"

int main(int argc, char** argv) {
  const int status = australis::cli::run(argc, argv);
  std::fflush(nullptr);
  australis::jobs::leave_launcher(status);
  // Every file is closed by now, and unregistering LibTorch's operators would only take time.
  std::_Exit(status);
}

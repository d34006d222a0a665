#include <cstdio>
#include <cstdlib>

#include "cli/command.h"

int main(int argc, char** argv) {
  const int status = australis::cli::run(argc, argv);
  std::fflush(nullptr);
  // Every file is closed by now, and unregistering LibTorch's operators would only take time.
  std::_Exit(status);
}

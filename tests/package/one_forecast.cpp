// Makes one forecast from a configuration, such as the one that `australis demo` leaves.
#include <australis/jobs/experiment.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("Usage: one_forecast CONFIG [KEY=VALUE...]");

  australis::Experiment run(argv[1], {argv + 2, argv + argc});
  const auto files = run.forecast();
  std::cout << files.front().string() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

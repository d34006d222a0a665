#include "train/stop_signal.h"

#include <atomic>

#include "australis/parallel/ranks.h"

namespace australis::train {
namespace {

std::atomic<int> received = 0;

}  // namespace

StopSignal::StopSignal() {
  struct sigaction action{};
  action.sa_handler = [](int number) { received = number; };
  action.sa_flags = SA_RESTART;
  // Schedulers and `timeout` send SIGTERM more than once, so only Ctrl-C counts twice.
  sigaction(SIGTERM, &action, &terminate_);
  action.sa_flags |= SA_RESETHAND;
  sigaction(SIGINT, &action, &interrupt_);
}

StopSignal::~StopSignal() {
  sigaction(SIGINT, &interrupt_, nullptr);
  sigaction(SIGTERM, &terminate_, nullptr);
  received = 0;
}

void StopSignal::throw_if_received() {
  if (parallel::sum(received.load()) != 0) throw Stopped(received == SIGINT ? "SIGINT" : "SIGTERM");
}

}  // namespace australis::train

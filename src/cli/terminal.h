#pragma once

#include <csignal>

#include "australis/jobs/experiment.h"

namespace australis::cli {

/// Draws a bar with the rate and the time left, on standard error. Off a terminal it prints a line
/// now and then.
ProgressCallback progress_bar();

/// While it lives, SIGINT or SIGTERM only cancels the experiment's job. A second SIGINT ends the
/// process.
class CancelOnSignal {
 public:
  explicit CancelOnSignal(Experiment& experiment);
  ~CancelOnSignal();
  CancelOnSignal(const CancelOnSignal&) = delete;
  CancelOnSignal& operator=(const CancelOnSignal&) = delete;

 private:
  struct sigaction interrupt_{};
  struct sigaction terminate_{};
};

}  // namespace australis::cli

#pragma once

#include <csignal>

#include "australis/core/error.h"

namespace australis::train {

class Stopped : public Error {
 public:
  using Error::Error;
};

/// While it lives, SIGINT or SIGTERM only asks the run to stop. A second SIGINT ends
/// the process.
class StopSignal {
 public:
  StopSignal();
  ~StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;

  /// Throws Stopped, whose message is the signal's name, if any rank has had one. All call it.
  static void throw_if_received();

 private:
  struct sigaction interrupt_{};
  struct sigaction terminate_{};
};

}  // namespace australis::train

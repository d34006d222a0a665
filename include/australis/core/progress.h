#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace australis {

/// The state of one long task. Its texts last only as long as the call that gives it.
struct ProgressReport {
  std::string_view task;  ///< Such as "Forecasting".
  std::string_view unit;  ///< Such as "steps".
  std::string_view note;
  int64_t done = 0;
  int64_t total = 1;
  double rate = 0;     ///< Units a second.
  double seconds = 0;  ///< Since the task began.
};

/// May be called from any of a job's threads, but for one task never from two at once.
using ProgressCallback = std::function<void(const ProgressReport&)>;

class Context;

/// Counts a long task's work, and tells the callback of the Context that it was made in.
class Progress {
 public:
  /// `done` is what was finished before this run, which does not count towards the rate.
  Progress(std::string task, int64_t total, std::string unit, int64_t done = 0);

  /// Safe to call from several threads. Throws Cancelled if the job has been asked to stop, unless
  /// it has several ranks, which must stop together.
  void advance(int64_t amount = 1, std::string_view note = {});

 private:
  const Context& context_;
  std::mutex mutex_;
  std::string task_;
  std::string unit_;
  int64_t total_;
  int64_t done_before_;
  int64_t done_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

/// "42 s", "3 min 20 s" or "2 h 5 min".
std::string describe_duration(double seconds);

}  // namespace australis

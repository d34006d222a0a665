#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace australis {

/// A bar with rate and time left, on standard error. Off a terminal it prints a line now and then.
/// Safe to advance from several threads.
class Progress {
 public:
  /// `done` is what was finished before this run, which does not count towards the rate.
  Progress(std::string title, int64_t total, std::string unit, int64_t done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(int64_t amount = 1, std::string_view note = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::string title_;
  std::string unit_;
  int64_t total_;
  int64_t done_before_;
  int64_t done_;
  bool terminal_;
  bool line_open_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

/// "42 s", "3 min 20 s" or "2 h 5 min".
std::string describe_duration(double seconds);

}  // namespace australis

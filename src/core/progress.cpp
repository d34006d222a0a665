#include "australis/core/progress.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace australis {

Progress::Progress(std::string title, int64_t total, std::string unit, int64_t done)
    : title_(std::move(title)),
      unit_(std::move(unit)),
      total_(std::max<int64_t>(total, 1)),
      done_before_(done),
      done_(done),
      terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (line_open_) std::fputc('\n', stderr);
}

void Progress::advance(int64_t amount, std::string_view note) {
  using namespace std::chrono_literals;
  const std::lock_guard lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  const auto now = Clock::now();
  const bool due = done_ == total_ || now - shown_ >= (terminal_ ? 100ms : 10s);
  if (!due || !spdlog::should_log(spdlog::level::info)) return;
  shown_ = now;

  constexpr int64_t kWidth = 20;
  const double elapsed = std::chrono::duration<double>(now - started_).count();
  const double rate = static_cast<double>(std::max<int64_t>(done_ - done_before_, 1)) / elapsed;
  const auto line =
      fmt::format("{} [{:<{}}] {}/{} {}, {:.3g}/s, {} left{}{}", title_,
                  std::string(kWidth * done_ / total_, '#'), kWidth, done_, total_, unit_, rate,
                  describe_duration(static_cast<double>(total_ - done_) / rate),
                  note.empty() ? "" : ", ", note);
  line_open_ = terminal_ && done_ < total_;
  // The cursor goes back to the margin, so that a log line replaces the bar instead of joining it.
  fmt::print(stderr, "{}{}{}", line, terminal_ ? "\033[K" : "", line_open_ ? '\r' : '\n');
}

std::string describe_duration(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace australis

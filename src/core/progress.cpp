#include "australis/core/progress.h"

#include <algorithm>
#include <cmath>

#include "australis/core/context.h"

namespace australis {

Progress::Progress(std::string task, int64_t total, std::string unit, int64_t done)
    : context_(Context::current()),
      task_(std::move(task)),
      unit_(std::move(unit)),
      total_(std::max<int64_t>(total, 1)),
      done_before_(done),
      done_(done) {}

void Progress::advance(int64_t amount, std::string_view note) {
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  if (context_.on_progress()) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
    const auto new_work = static_cast<double>(std::max<int64_t>(done_ - done_before_, 1));
    context_.on_progress()(
        {task_, unit_, note, done_, total_, new_work / elapsed.count(), elapsed.count()});
  }
  if (const char* cause = context_.cancellation(); cause != nullptr && context_.place().size == 1)
    fail<Cancelled>("Stopped by {}.", cause);
}

std::string describe_duration(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace australis

#include "cli/terminal.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

namespace australis::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

std::atomic<Experiment*> cancelled_by_signals = nullptr;

}  // namespace

ProgressCallback progress_bar() {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const auto shown = std::make_shared<std::atomic<Clock::time_point>>(Clock::now());
  return [terminal, shown](const ProgressReport& report) {
    const auto& [task, unit, note, done, total, rate, seconds] = report;
    const auto now = Clock::now();
    const bool due = done == total || now - shown->load() >= (terminal ? 100ms : 10s);
    if (!due || !spdlog::should_log(spdlog::level::info)) return;
    *shown = now;
    constexpr int64_t kWidth = 20;
    const auto line =
        fmt::format("{} [{:<{}}] {}/{} {}, {:.3g}/s, {} left{}{}", task,
                    std::string(kWidth * done / total, '#'), kWidth, done, total, unit, rate,
                    describe_duration(static_cast<double>(total - done) / rate),
                    note.empty() ? "" : ", ", note);
    // The cursor goes back to the margin, so that a log line replaces the bar instead of joining
    // it.
    fmt::print(stderr, "{}{}{}", line, terminal ? "\033[K" : "",
               terminal && done < total ? '\r' : '\n');
  };
}

CancelOnSignal::CancelOnSignal(Experiment& experiment) {
  cancelled_by_signals = &experiment;
  struct sigaction action{};
  action.sa_handler = [](int number) {
    cancelled_by_signals.load()->cancel(number == SIGINT ? "SIGINT" : "SIGTERM");
  };
  action.sa_flags = SA_RESTART;
  // Schedulers and `timeout` send SIGTERM more than once, so only Ctrl-C counts twice.
  sigaction(SIGTERM, &action, &terminate_);
  action.sa_flags |= SA_RESETHAND;
  sigaction(SIGINT, &action, &interrupt_);
}

CancelOnSignal::~CancelOnSignal() {
  sigaction(SIGINT, &interrupt_, nullptr);
  sigaction(SIGTERM, &terminate_, nullptr);
}

}  // namespace australis::cli

#include "io/http/connection_pool.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "australis/core/error.h"
#include "australis/core/progress.h"

namespace australis::io {
namespace {

using namespace std::chrono_literals;
using Wait = std::chrono::milliseconds;

constexpr Wait kLongestWait = 2min;
constexpr std::chrono::seconds kLongestRetryAfter = 1h;
constexpr int kAttemptsWhileOffline = 3;

}  // namespace

Client::ConnectionPool::ConnectionPool(const ClientOptions& options)
    : options(options), idle_(std::max(options.connections, 1)) {}

Attempt Client::ConnectionPool::attempt(const Request& request, const Receiver& receiver) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !idle_.empty(); });
  // The last one used is the likeliest to be still open.
  auto connection = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  const auto give_back = [&](Connection* borrowed) {
    const std::lock_guard guard(mutex_);
    idle_.push_back(std::move(*borrowed));
    returned_.notify_one();
  };
  const std::unique_ptr<Connection, decltype(give_back)> loan(&connection, give_back);
  return loan->perform(request, receiver);
}

Response Client::ConnectionPool::persist(const std::function<Request()>& next,
                                         const Receiver& receiver,
                                         const std::function<int64_t()>& held) {
  int64_t most_held = held();
  for (int failures = 1;; ++failures) {
    const auto request = next();
    const auto outcome = attempt(request, receiver);
    if (outcome.response.status != 0) ever_answered_ = true;
    if (outcome.failure.empty()) return outcome.response;
    if (held() > most_held) {
      most_held = held();
      failures = 1;
    }

    const auto url = printable_url(request.url);
    if (failures >= options.attempts || (!ever_answered_ && failures >= kAttemptsWhileOffline)) {
      fail("Cannot fetch {} after {} tries: {}. Check the connection, or try again later.", url,
           failures, outcome.failure);
    }
    const Wait wait = std::max<Wait>(
        std::min(options.first_wait * (1 << std::min(failures - 1, 20)), kLongestWait),
        std::min(outcome.retry_after, kLongestRetryAfter));
    spdlog::warn("{}: {}. Trying again in {}.", url, outcome.failure,
                 describe_duration(std::chrono::duration<double>(wait).count()));
    std::this_thread::sleep_for(wait);
  }
}

void require_success(const std::string& url, const Response& response) {
  if (response.ok()) return;
  fail<Refusal>("Cannot fetch {}: {} (HTTP status {}).", printable_url(url),
                response.status == 404 ? "there is no such file" : "the server refused",
                response.status);
}

}  // namespace australis::io

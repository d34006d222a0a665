#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "io/http/connection.h"

namespace australis::io {

/// Lends connections, and decides when to try again.
class Client::ConnectionPool {
 public:
  explicit ConnectionPool(const ClientOptions& options);

  /// Tries until there is a lasting answer. `next` gives each try's request, and `held` the count
  /// of bytes kept so far: a try that adds to them does not count as a failure.
  Response persist(const std::function<Request()>& next, const Receiver& receiver,
                   const std::function<int64_t()>& held);

  const ClientOptions options;

 private:
  Attempt attempt(const Request& request, const Receiver& receiver);

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Connection> idle_;
  std::atomic<bool> ever_answered_ = false;
};

/// Throws Refusal unless the answer is a success.
void require_success(const std::string& url, const Response& response);

}  // namespace australis::io

#include <algorithm>

#include "australis/core/error.h"
#include "australis/core/threads.h"
#include "io/http/connection_pool.h"

namespace australis::io {
namespace {

constexpr int64_t kMaxBodyBytes = int64_t{1} << 30;

}  // namespace

Client::Client(const ClientOptions& options) : pool_(std::make_unique<ConnectionPool>(options)) {}
Client::~Client() = default;

const ClientOptions& Client::options() const { return pool_->options; }

Response Client::send(const Request& request) const {
  const auto& range = request.range;
  if (range && range->size <= 0) return {206, {}};
  const bool resumable = range && range->offset >= 0;
  const int64_t limit = range ? std::min(range->size, kMaxBodyBytes) : kMaxBodyBytes;
  std::string body;

  const auto next = [&] {
    if (!resumable || std::ssize(body) == range->size) body.clear();
    auto rest = request;
    if (resumable) rest.range = {range->offset + std::ssize(body), range->size - std::ssize(body)};
    return rest;
  };
  const auto begin = [&](const BodyStart& start) {
    if (range &&
        (!start.offset || (resumable && start.offset != range->offset + std::ssize(body)))) {
      fail(
          "Asked for a part of {}, but the server ignored the Range header. A proxy may be "
          "removing it.",
          printable_url(request.url));
    }
    body.reserve(std::clamp<int64_t>(start.length, 0, limit));
  };
  const auto write = [&](std::string_view bytes) {
    if (std::ssize(body) + std::ssize(bytes) > limit) {
      fail("Expected at most {} bytes from {}, but more came.", limit, printable_url(request.url));
    }
    body += bytes;
  };
  auto response = pool_->persist(next, {begin, write}, [&] { return std::ssize(body); });
  if (response.ok()) response.body = std::move(body);
  return response;
}

std::string Client::get(const std::string& url, std::optional<ByteRange> range) const {
  auto response = send({url, range});
  require_success(url, response);
  return std::move(response.body);
}

std::optional<std::string> Client::get_if_exists(const std::string& url,
                                                 std::optional<ByteRange> range) const {
  auto response = send({url, range});
  if (response.status == 404) return {};
  require_success(url, response);
  return std::move(response.body);
}

std::vector<std::string> Client::get_ranges(const std::string& url,
                                            std::span<const ByteRange> ranges) const {
  std::vector<std::string> bodies(ranges.size());
  in_parallel(std::ssize(ranges), options().connections,
              [&](int64_t index) { bodies[index] = get(url, ranges[index]); });
  return bodies;
}

}  // namespace australis::io

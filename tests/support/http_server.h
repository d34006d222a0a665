#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace australis::testing {

struct HttpRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;
};

struct HttpReply {
  int status = 200;
  std::string body;
  std::map<std::string, std::string> headers;
  std::optional<size_t> cut_after;  ///< Bytes of the body to send before dropping the connection.
};

/// The whole of `content`, or the part that the request's Range header asks for.
HttpReply reply_with(const HttpRequest& request, std::string_view content);
/// As reply_with, for the file at the request's path under `folder`, or 404.
HttpReply reply_from(const HttpRequest& request, const std::filesystem::path& folder);

/// An HTTP/1.1 server on a free loopback port. The handler sees one request at a time.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  explicit HttpServer(Handler handler);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// "http://127.0.0.1:<port>", followed by `path`.
  std::string url(std::string_view path = {}) const;
  std::vector<HttpRequest> requests() const;
  size_t body_bytes_sent() const;
  size_t connections() const;

 private:
  void accept_connections();
  void serve(int socket);

  Handler handler_;
  int listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<HttpRequest> requests_;
  size_t body_bytes_sent_ = 0;
  std::vector<int> sockets_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace australis::testing

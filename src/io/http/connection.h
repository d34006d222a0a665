#pragma once

#include <string_view>

#include "australis/io/http.h"

namespace australis::io {

/// What a successful answer says before its body.
struct BodyStart {
  std::optional<int64_t> offset;  ///< Of the first byte, if the body is a part of the file.
  int64_t length = -1;            ///< Of this body; negative where it is not stated.
};

/// Takes the body of a successful answer. Either function may throw, which ends the transfer.
struct Receiver {
  std::function<void(const BodyStart&)> begin;
  std::function<void(std::string_view)> write;
};

/// How one try ended.
struct Attempt {
  Response response;    ///< Its body holds only the text of a refusal.
  std::string failure;  ///< Why another try is worthwhile; empty if it is not.
  std::chrono::seconds retry_after{0};
  std::string redirect;
};

/// One libcurl handle, which keeps its sockets open between requests.
class Connection {
 public:
  Connection();

  /// Tries once, following redirects. A range of size 0 runs to the end of the file.
  Attempt perform(Request request, const Receiver& receiver);

 private:
  Attempt exchange(const Request& request, const Receiver& receiver);

  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace australis::io

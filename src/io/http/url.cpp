#include "io/http/url.h"

#include <curl/curl.h>

#include "australis/core/error.h"
#include "australis/io/http.h"

namespace australis::io {
namespace {

class Url {
 public:
  explicit Url(const std::string& text) { follow(text); }

  void follow(const std::string& link) {
    const auto code = curl_url_set(parts_.get(), CURLUPART_URL, link.c_str(), 0);
    if (code != CURLUE_OK) {
      fail("Expected a web address such as https://host/path: {}.", curl_url_strerror(code));
    }
  }

  void remove(CURLUPart part) { curl_url_set(parts_.get(), part, nullptr, 0); }

  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(parts_.get(), part, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text == nullptr ? "" : text;
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string origin_of(const std::string& url) {
  const Url parts(url);
  return fmt::format("{}://{}:{}", parts.get(CURLUPART_SCHEME), parts.get(CURLUPART_HOST),
                     parts.get(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string resolve_url(const std::string& base, const std::string& link) {
  Url url(base);
  url.follow(link);
  return url.get(CURLUPART_URL);
}

std::string printable_url(const std::string& url) {
  Url parts(url);
  for (const auto part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY}) parts.remove(part);
  return parts.get(CURLUPART_URL);
}

}  // namespace australis::io

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "shared/base/error.h"

namespace rollway::net {

struct HttpRequest {
  // The value of a header, named in lower case, or "".
  std::string_view header(const std::string& name) const;

  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
  uint64_t declared_size = 0;  // 0 for a chunked body
  bool keeps_alive = false;
  std::string body;
};

// A request that is answered with this status and the message.
class HttpError : public Error {
 public:
  HttpError(int status, const std::string& message) : Error(message), status(status) {}
  template <typename First, typename... Rest>
  HttpError(int status, fmt::format_string<const First&, const Rest&...> format, const First& first,
            const Rest&... rest)
      : HttpError(status, fmt::format(format, first, rest...)) {}

  int status;
};

// Reads one HTTP/1 request as its bytes arrive. It limits the head's size; the caller must limit the body's.
class HttpRequestReader {
 public:
  enum class Progress { kNeedsMore, kHasHead, kIsWhole };

  HttpRequestReader();
  ~HttpRequestReader();

  // Takes from the front of `input`. After kHasHead, call it again even if no input is left: the body may be
  // empty. Throws HttpError.
  Progress read(std::string_view& input);
  HttpRequest& request();
  size_t footprint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A whole response. `headers` are lines that each end in CRLF.
std::string http_response(int status, std::string_view body, bool keeps_alive, std::string_view headers = "",
                          std::string_view content_type = "text/plain; charset=utf-8");

}  // namespace rollway::net

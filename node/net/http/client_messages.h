#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/file.h"
#include "shared/base/time.h"
#include "shared/base/url.h"

namespace rollway::net {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

// The body of a request, in memory or in a file. A copy shares the bytes.
struct HttpBody {
  static HttpBody of(std::string text);

  std::shared_ptr<const std::string> bytes;
  std::shared_ptr<const Fd> file;  // from its start, if there are no `bytes`
  uint64_t size = 0;
  std::optional<std::string> sha256;  // as hex, if whoever made the body was asked for it
};

// A request that a client sends. The client adds Host, User-Agent and Content-Length unless they are given.
struct HttpCall {
  // Replaces any header of this name, whatever its case.
  void set_header(std::string_view name, std::string value);
  const std::string* find_header(std::string_view name) const;

  std::string method = "GET";
  Url url;
  HttpHeaders headers;
  HttpBody body;
};

struct HttpResponse {
  // The value of a header, named in lower case, or "".
  std::string_view header(const std::string& name) const;
  bool is_success() const { return status >= 200 && status < 300; }
  bool is_redirect() const { return status >= 300 && status < 400 && headers.contains("location"); }
  // What Retry-After asks for, as seconds or as a date, and at most 15 minutes.
  std::optional<Millis> retry_after() const;
  // For a message: the status, and the start of the body as one line.
  std::string summary() const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

// The value of an Authorization header for "USER:PASSWORD".
std::string basic_login(std::string_view login);

}  // namespace rollway::net

#pragma once

#include <memory>
#include <string_view>

#include "node/net/http/client_messages.h"

namespace rollway::net {

// Reads one HTTP/1 response as its bytes arrive, and passes over interim ones. No I/O.
class HttpResponseReader {
 public:
  // The answer to HEAD has no body, nor has a CONNECT's success. That of a failed CONNECT is not needed.
  explicit HttpResponseReader(bool expects_body);
  ~HttpResponseReader();

  // Takes from the front of `input`, and returns whether the response is whole. Throws Error for what is not
  // HTTP, and for a response of more than 32 MiB.
  bool read(std::string_view& input);
  // The server has closed the connection. Returns whether that completes the response.
  bool finish();

  bool has_started() const;
  // Whether the connection can take another request.
  bool keeps_alive() const;
  HttpResponse& response();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollway::net

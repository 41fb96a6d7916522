#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "node/net/transport/tls_context.h"

struct ssl_st;

namespace rollway::net {

// TLS on one non-blocking socket, which must outlive it. Failures throw Error.
class TlsSession {
 public:
  enum class Handshake { kDone, kWantsRead, kWantsWrite };

  // A client gives the `host` that the peer's certificate must name; a listener gives "".
  TlsSession(const TlsContext& context, int socket, const std::string& host);

  Handshake handshake();
  // Both return 0 if the socket would block. read() gives nullopt at the end of the stream.
  std::optional<size_t> read(std::span<char> buffer);
  size_t write(std::string_view bytes);
  // Whether OpenSSL holds decrypted bytes, which do not make the socket readable.
  bool has_buffered() const;
  void shut_down();

  // Whether a listener with `context` would admit this client.
  bool is_admitted_by(const TlsContext& context) const;
  // When the peer's certificate expires, or 0 if it has none.
  int64_t peer_expiry() const;

 private:
  Error failure(int kind) const;

  std::shared_ptr<ssl_st> ssl_;
  std::string host_;
};

}  // namespace rollway::net

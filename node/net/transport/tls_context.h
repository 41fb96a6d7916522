#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "node/runtime/permissions.h"
#include "shared/base/error.h"
#include "shared/json/json.h"

struct ssl_ctx_st;
struct x509_st;

namespace rollway::net {

// A component's "tls" option, with its files read and checked. It never changes: new files make a new one.
class TlsContext {
 public:
  enum class Role { kListener, kClient };

  // Null if `tls` is. Throws Error, starting with the option at fault.
  static std::shared_ptr<const TlsContext> load(const Json& tls, Role role, const Permissions& permissions);

  ssl_ctx_st* get() const { return context_.get(); }
  // Differs whenever the content of a file does.
  uint64_t fingerprint() const { return fingerprint_; }
  // Adds when this end's certificate expires, and trouble once it has.
  void report(auto& status) const {
    if (expires_ == 0) return;
    status.certificate_expires = expires_;
    if (expires_ < epoch_millis() && !status.trouble)
      status.trouble = fmt::format("its certificate expired at {}; renew it", format_time(expires_));
  }

 private:
  void trust(const std::string& pem);
  void use_chain(const std::string& pem);
  void use_key(const std::string& pem);

  std::shared_ptr<ssl_ctx_st> context_;
  uint64_t fingerprint_ = 1;
  int64_t expires_ = 0;
};

// In milliseconds since 1970.
int64_t expiry_of(const x509_st* certificate);

// Takes the reason for OpenSSL's last failure on this thread.
std::string take_tls_error();

}  // namespace rollway::net

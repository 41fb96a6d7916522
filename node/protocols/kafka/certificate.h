#pragma once

#include <cstdint>
#include <string>

#include "shared/base/error.h"
#include "shared/json/json.h"

namespace rollway::protocols::kafka {

// When a client's own certificate expires.
class CertificateExpiry {
 public:
  // Reads the first certificate of the text. With none, it reports nothing.
  explicit CertificateExpiry(const std::string& pem);

  // Adds the time, and trouble once it has passed.
  void report(auto& status) const {
    if (expires_ == 0) return;
    status.certificate_expires = expires_;
    if (expires_ < epoch_millis() && !status.trouble)
      status.trouble = fmt::format("its certificate expired at {}; renew it", format_time(expires_));
  }

 private:
  int64_t expires_ = 0;
};

}  // namespace rollway::protocols::kafka

#pragma once

#include <cstdint>
#include <string>

#include "shared/json/json.h"

namespace rollway::protocols::kafka {

// When a client's own certificate expires.
class CertificateExpiry {
 public:
  // Reads the first certificate of the text. With none, it reports nothing.
  explicit CertificateExpiry(const std::string& pem);

  // Adds the time, and trouble once it has passed.
  void report(Json& status) const;

 private:
  int64_t expires_ = 0;
};

}  // namespace rollway::protocols::kafka

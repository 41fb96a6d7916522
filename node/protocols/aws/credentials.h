#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rollway::protocols::aws {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::optional<std::string> session_token;
  std::optional<int64_t> expires_at;  // in milliseconds since 1970
};

}  // namespace rollway::protocols::aws

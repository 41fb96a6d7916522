#pragma once

#include <string>

// Values that must not appear in the log, in status or in messages. Any thread may call these.
namespace rollway {

// From now on, redact() writes `replacement` in place of `secret`.
void hide_secret(std::string secret, std::string replacement);
std::string redact(std::string text);

}  // namespace rollway

#pragma once

#include <cstddef>
#include <string>

#include "shared/base/time.h"

// Randomness from the kernel, for tokens and jitter. Any thread may call these.
namespace rollway {

// Twice `bytes` hex digits, fit for a password.
std::string random_token(size_t bytes);

Millis random_between(Millis shortest, Millis longest);

}  // namespace rollway

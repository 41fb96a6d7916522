#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace rollway {

using namespace std::chrono_literals;

using Millis = std::chrono::milliseconds;
using Instant = std::chrono::steady_clock::time_point;

inline Instant now() { return std::chrono::steady_clock::now(); }
inline Millis since(Instant start) { return std::chrono::duration_cast<Millis>(now() - start); }

// Wall time, as milliseconds since 1970 in UTC.
int64_t epoch_millis();

// "2024-05-06T07:08:09.123Z"
std::string format_time(int64_t epoch_millis);

}  // namespace rollway

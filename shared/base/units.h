#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shared/base/time.h"

namespace rollway {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;
constexpr int64_t kGiB = 1024 * kMiB;

// "4MiB", "1.5 GB", "512kib". Throws Error, with the likely spelling, for anything else.
int64_t parse_size(std::string_view text);
// "250ms", "10s", "5m", "1.5h", "7d". Throws Error likewise.
Millis parse_duration(std::string_view text);

// The largest unit that fits, with at most one decimal: "4MiB", "1.5s".
std::string format_size(int64_t bytes);
std::string format_duration(Millis duration);

}  // namespace rollway

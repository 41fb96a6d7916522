#include "shared/base/time.h"

#include <fmt/core.h>

#include <ctime>

namespace rollway {

int64_t epoch_millis() {
  return std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_time(int64_t epoch_millis) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(Millis(epoch_millis));
  const std::time_t time = seconds.count();
  std::tm utc{};
  ::gmtime_r(&time, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     (Millis(epoch_millis) - seconds).count());
}

}  // namespace rollway

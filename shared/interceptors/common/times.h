#pragma once

#include <string>

#include "shared/interceptors/common/options.h"
#include "shared/text/time_format.h"

namespace rollway::interceptors {

inline std::string input_zone_option(const topology::Options& owner) {
  return owner.option("zone", topology::Type::text(), "UTC",
                      "The zone of times that have no offset, or only an abbreviation: a name such as "
                      "`Europe/Paris`, an offset such as `+08:00`, or `local`.");
}

struct TimeOutputOptions : topology::Options {
  const char* default_format = "iso8601";
  std::string format =
      option("output_format", Type::text(), default_format,
             "How the time is written: `iso8601`, `unix`, `unix_ms`, `unix_us`, `unix_ns` or a pattern.");
  std::string zone = option("output_zone", Type::text(), "UTC", "The zone that it is written in.");

  void check(const topology::Findings& findings) const {
    check_valid<text::TimeFormat>(findings, "output_format", format);
    check_valid<text::Zone>(findings, "output_zone", zone);
  }
};

// Writes times in an interceptor's `output_format` and `output_zone`.
class TimeOutput {
 public:
  explicit TimeOutput(const TimeOutputOptions& options) : format_(options.format), zone_(options.zone) {}

  Value write(text::EpochTime time, Arena& arena) const { return format_.write(time, zone_, arena); }

 private:
  text::TimeFormat format_;
  text::Zone zone_;
};

}  // namespace rollway::interceptors

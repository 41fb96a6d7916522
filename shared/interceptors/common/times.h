#pragma once

#include "shared/interceptors/common/interceptor.h"
#include "shared/text/time_format.h"

namespace rollway::interceptors {

// The zone that the option `key` names. Throws Error, whose message starts with the key.
text::Zone zone_of(const Json& options, std::string_view key);
topology::Option input_zone_option();

// How an interceptor writes a time: its `output_format` and `output_zone`.
class TimeOutput {
 public:
  static topology::Option format_option(const char* usual = "iso8601");
  static topology::Option zone_option();
  static void check(const Json& options, const topology::Findings& findings);

  explicit TimeOutput(const Json& options)
      : format_(options["output_format"].text()), zone_(zone_of(options, "output_zone")) {}

  Value write(text::EpochTime time, Arena& arena) const { return format_.write(time, zone_, arena); }

 private:
  text::TimeFormat format_;
  text::Zone zone_;
};

}  // namespace rollway::interceptors

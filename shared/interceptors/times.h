#pragma once

#include "shared/processing/interceptor.h"
#include "shared/text/time_format.h"

namespace rollway {

// The zone that the option `key` names. Throws Error, whose message starts with the key.
Zone zone_of(const Json& options, std::string_view key);
Option input_zone_option();

// How an interceptor writes a time: its `output_format` and `output_zone`.
class TimeOutput {
 public:
  static Option format_option(const char* usual = "iso8601");
  static Option zone_option();
  static void check(const Json& options, const Findings& findings);

  explicit TimeOutput(const Json& options)
      : format_(options["output_format"].text()), zone_(zone_of(options, "output_zone")) {}

  Value write(EpochTime time, Arena& arena) const { return format_.write(time, zone_, arena); }

 private:
  TimeFormat format_;
  Zone zone_;
};

}  // namespace rollway

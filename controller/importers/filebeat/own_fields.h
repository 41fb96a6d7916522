#pragma once

#include <string>
#include <vector>

#include "controller/importers/common/report.h"
#include "controller/importers/common/steps.h"

// The fields that Filebeat adds to every event by itself. Version 7 renamed them.
namespace rollway::importers::filebeat {

struct BeatVersion {
  // `given` is the user's word, or "". Without it, the layout of the file decides. Throws Error.
  BeatVersion(const std::string& given, bool has_prospectors);

  std::string version;
  bool is_given;
  bool is_before_7;
};

// The fields that conditions, templates and inputs read in a list of steps, in a step or in a sink.
std::vector<std::string> fields_read(const Json& json);
// Whether `name` is `field`, or an object that holds it.
bool covers(const std::string& name, const std::string& field);

// Reports each field that the steps, or the sink after them, read, that Filebeat would have made and that
// no earlier step makes.
void report_unmade_fields(const Steps& steps, const Json& sink, const BeatVersion& release,
                          const Report& report);

}  // namespace rollway::importers::filebeat

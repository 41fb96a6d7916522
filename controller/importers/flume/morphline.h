#pragma once

#include <string>
#include <vector>

#include "controller/importers/common/settings.h"
#include "controller/importers/common/steps.h"

namespace rollway::importers::flume {

// Turns a morphline's commands into interceptors. A command that fails drops its record.
//
// Morphlines keep text in a field named "message", which Rollway reads as the body while there is one.
// So once a command has consumed the body, a new one waits in a field until the last step.
class Morphline {
 public:
  Steps translate(const std::vector<Settings>& commands);

 private:
  Steps chain(const std::vector<Settings>& commands);
  Steps command(const std::string& name, const Settings& options);
  // The condition under which all the commands succeed. `before` gets the steps that find that out.
  Json condition(const std::vector<Settings>& commands, Steps& before);
  Json comparison(const Settings& options, bool is_equality);
  Steps choice(const Settings& options);

  Steps read_body(const Settings& options);
  Steps read_line(const Settings& options);
  Steps read_csv(const Settings& options);
  Steps read_json();
  Steps extract_json_paths(const Settings& options);
  Steps grok(const Settings& options, bool may_extract);
  Steps split(const Settings& options);
  Steps split_key_value(const Settings& options);

  Steps set_values(const Settings& options);
  Steps find_replace(const Settings& options);
  Steps convert_timestamp(const Settings& options);
  Steps import_remove_fields(const Settings& options);

  // Rollway's name for a record's field.
  std::string field(const std::string& name) const;
  std::vector<std::string> columns(const std::vector<std::string>& names) const;

  // Where readJson puts what it has read.
  static constexpr const char* kDocument = "@metadata.json";

  bool is_body_consumed_ = false;
  bool has_document_ = false;
  // Whether the record's attachment is still that document.
  bool is_body_document_ = false;
  size_t trials_ = 0;
};

}  // namespace rollway::importers::flume

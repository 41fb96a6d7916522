#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "controller/importers/filebeat/translators.h"

namespace rollway::importers::filebeat {

// The fields that Filebeat adds to every event by itself, such as host.name. Version 7 renamed them. To save
// work for each event, the topology makes only those that are sent or read.
class OwnFields {
 public:
  // `version` is what the user gave, or "". Without it, the layout of the file decides. Throws Error.
  OwnFields(const Settings& root, const std::string& version);

  // Call this before the methods below.
  void set_sink(const Json& sink, uint32_t line);
  // False if the sink writes only the body.
  bool are_sent() const { return are_sent_; }

  // The @metadata by which Logstash pipelines name their indices.
  Steps metadata_steps(const Settings& output) const;
  // The fields about the file and the input, which precede the input's processors. Sets options of the input
  // for some. `after` is all the steps that follow.
  Steps input_steps(ImportedInput& input, const Steps& after) const;
  // The fields about Filebeat and its host, which come between the input's processors and the global ones.
  Steps agent_steps(const Steps& before, const Steps& after) const;

  // Reports each field that the steps or the sink read, that Filebeat would have made, and that no earlier
  // step makes.
  void report_unmade(const Steps& steps) const;
  // Takes the fields that are never made out of the steps that remove them.
  static void drop_needless_removals(Steps& steps, const Json& source);

 private:
  struct Written;

  bool is_wanted(const std::string& field, const Steps& after) const;
  bool is_read(const std::string& field, const Steps& after) const;
  std::optional<std::string_view> advice_on(const std::string& field, bool may_be_parsed) const;
  void check_step(const Json& step, uint32_t line, Written& written) const;

  Settings root_;
  std::string version_;
  bool is_version_given_;
  bool is_before_7_;
  Json sink_;
  bool are_sent_ = true;
};

}  // namespace rollway::importers::filebeat

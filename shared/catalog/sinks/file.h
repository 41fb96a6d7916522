#pragma once

#include "shared/catalog/common/codec.h"

namespace rollway::catalog::sinks {

struct FileOptions : topology::Options {
  static constexpr std::string_view kType = "file";
  static constexpr const char* kHelp =
      "Appends one event a line to a file, and syncs it before it acknowledges.";

  std::string path =
      required("path", Type::event_template(),
               "The file. Missing folders are made. A field's value cannot add a folder or leave one.");
  CodecOption codec{*this};
  std::optional<int64_t> roll_size = option(
      "roll_size", Type::size(1), "Renames the file, and starts a new one, before it passes this size.");
  std::optional<Millis> roll_interval =
      option("roll_interval", Type::duration(1s),
             "Renames the file at each multiple of this on the UTC clock: `1h` rolls on the hour.");
  std::optional<int64_t> keep = option(
      "keep", Type::integer(1), "How many rolled files of each path to keep. Without it, all are kept.");

  void check(const topology::Findings& findings) const {
    if (path.empty() || path.ends_with('/')) {
      findings.error("path", "it must name a file; add one, such as \"events.log\"");
    } else if (path.starts_with("%{")) {
      findings.error("path",
                     "a field cannot choose the folder; start with one, as in \"/var/log/%{app}.log\"");
    }
    if (keep && !roll_size && !roll_interval)
      findings.error("keep", "the file never rolls; set roll_size or roll_interval too");
  }
};

}  // namespace rollway::catalog::sinks

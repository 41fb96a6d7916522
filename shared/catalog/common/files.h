#pragma once

#include "shared/deserializers/options.h"

namespace rollway::catalog {

// What `tail` and `spooldir` both take.
struct FileSourceOptions : topology::Options {
  std::vector<std::string> exclude =
      option("exclude", Type::list(Type::text()), Json::list(),
             "Globs of files to leave out. One without a `/` is matched against the file's name.");
  std::optional<std::string> include_regex =
      option("include_regex", Type::regex(), "Only files whose names contain a match are read.");
  std::optional<std::string> exclude_regex =
      option("exclude_regex", Type::regex(), "Files whose names contain a match are left out.");
  std::vector<std::string> exclude_path_regex =
      option("exclude_path_regex", Type::list(Type::regex()), Json::list(),
             "Files whose whole paths contain a match of any of these are left out.");
  std::optional<std::string> path_field =
      option("path_field", Type::new_field(), "Gets the file's path, as the topology's glob reached it.");
  std::optional<std::string> name_field =
      option("name_field", Type::new_field(), "Gets the file's name, without its folder.");
  std::optional<int64_t> rate_limit = option(
      "rate_limit", Type::size(1), "The most that is read in a second. It slows reading, and never drops.");
  std::optional<int64_t> file_rate_limit =
      option("file_rate_limit", Type::size(1), "The same, for each file.");
  Millis scan_interval =
      option("scan_interval", Type::duration(10ms), "10s",
             "How often to look for changes that inotify does not report, as on a network file system.");
  deserializers::ReadingOptions reading{*this};
};

struct UnterminatedTimeout : topology::Options {
  Millis value = option("unterminated_timeout", Type::duration(), "1m",
                        "How long a last line waits for its newline before it is sent without. `0s` waits "
                        "until its input ends.");
};

}  // namespace rollway::catalog

#pragma once

#include "shared/base/text.h"
#include "shared/catalog/common/files.h"

namespace rollway::catalog::sources {

struct TailOptions : topology::Options {
  static constexpr std::string_view kType = "tail";
  static constexpr const char* kHelp =
      "Follows files as they grow and rotate, and saves its position in each.";

  enum class Start { kBeginning, kEnd };

  std::vector<std::string> paths =
      required("paths", Type::list(Type::path()), "Globs, with `*`, `?`, `[a-z]`, and `**` for any folders.");
  std::vector<std::string> rotated_paths =
      option("rotated_paths", Type::list(Type::path()), Json::list(),
             "Globs of where rotations go, if that is not the log's own folder or one below it.");
  Start start = option(
      "start", Type::choice<Start>({"beginning", "end"}), "beginning",
      "Where to start in the files that exist when a path is first followed. Later files are read whole.");
  std::optional<Millis> ignore_older =
      option("ignore_older", Type::duration(1ms),
             "A file that has not changed for this long when it is found is read from its end.");
  UnterminatedTimeout unterminated_timeout{*this};
  int64_t max_deleted = option(
      "max_deleted", Type::size(), "1GiB",
      "How much of deleted files it keeps until their lines are delivered. Past this, the oldest are lost.");
  std::optional<std::string> take_over = option(
      "take_over", Type::path(),
      "Flume's taildir position file, or Filebeat's registry. The first run starts where that tool stopped.");
  FileSourceOptions files{*this};

  void check(const topology::Findings& findings) const {
    files.reading.check(findings);
    for (const auto& [key, globs] : {std::pair{"paths", paths}, {"rotated_paths", rotated_paths}}) {
      for (const std::string& glob : globs) {
        if (glob.ends_with('/'))
          findings.error(
              key, fmt::format("{} names a folder; for its files write {}", quote(glob), quote(glob + "*")));
      }
    }
  }
};

}  // namespace rollway::catalog::sources

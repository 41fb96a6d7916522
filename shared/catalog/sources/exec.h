#pragma once

#include "shared/base/text.h"
#include "shared/catalog/common/files.h"

namespace rollway::catalog::sources {

struct ExecOptions : topology::Options {
  static constexpr std::string_view kType = "exec";
  static constexpr const char* kHelp =
      "Reads a command's output. It needs `--allow-exec`, and cannot resume: to follow a file, use `tail`.";

  enum class Restart { kAlways, kOnFailure, kNever };
  enum class Stderr { kLog, kRead, kDiscard };

  std::vector<std::string> command =
      required("command", Type::list(Type::text()),
               "One string is run by `/bin/sh -c`. Several are a program and its arguments.");
  Restart restart = option("restart", Type::choice<Restart>({"always", "on_failure", "never"}), "always",
                           "Whether to run it again when it has ended.");
  Millis backoff = option("backoff", Type::duration(1ms), "1s",
                          "The wait before a restart. It doubles while runs keep failing.");
  Millis max_backoff = option("max_backoff", Type::duration(1ms), "1m", "The longest that this wait grows.");
  Stderr standard_error =
      option("stderr", Type::choice<Stderr>({"log", "read", "discard"}), "log",
             "Whether its standard error goes to the node's log, is read with its output, or is discarded.");
  UnterminatedTimeout unterminated_timeout{*this};
  deserializers::ReadingOptions reading{*this};

  void check(const topology::Findings& findings) const {
    reading.check(findings);
    if (trim(command.front()).empty()) findings.error("command", "this is empty; name a program");
  }
};

}  // namespace rollway::catalog::sources

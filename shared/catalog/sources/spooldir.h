#pragma once

#include "shared/catalog/common/files.h"

namespace rollway::catalog::sources {

struct SpooldirOptions : topology::Options {
  static constexpr std::string_view kType = "spooldir";
  static constexpr const char* kHelp =
      "Reads each file that is put into a folder, and then marks it as done.";

  enum class Order { kOldest, kYoungest, kRandom };
  enum class OnComplete { kRename, kDelete, kKeep };

  std::string directory = required("directory", Type::path(), "The folder. It need not exist yet.");
  bool recursive = option("recursive", Type::flag(), false, "Whether to read the folders inside it too.");
  Order order = option("order", Type::choice<Order>({"oldest", "youngest", "random"}), "oldest",
                       "Which waiting file is next.");
  OnComplete on_complete =
      option("on_complete", Type::choice<OnComplete>({"rename", "delete", "keep"}), "rename",
             "What is done to a file once all its events are safe. `keep` only remembers it.");
  std::string suffix = option("suffix", Type::text(), ".COMPLETED",
                              "What `rename` appends. Files that end in it are not read.");
  Millis settle =
      option("settle", Type::duration(), "2s",
             "A file is complete when nothing has it open for writing and it has not changed for this long.");
  FileSourceOptions files{*this};

  void check(const topology::Findings& findings) const {
    files.reading.check(findings);
    if (suffix.empty() || suffix.find('/') != std::string::npos) {
      findings.error("suffix",
                     R"(this ends a file's name, so it cannot be empty or hold a "/"; try ".COMPLETED")");
    }
  }
};

}  // namespace rollway::catalog::sources

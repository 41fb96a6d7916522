#pragma once

#include "shared/catalog/common/objects.h"

namespace rollway::catalog::sinks {

struct HdfsOptions : topology::Options {
  static constexpr std::string_view kType = "hdfs";
  static constexpr const char* kHelp =
      "Writes files to HDFS through WebHDFS. Events are staged in the data folder until their file is due.";

  enum class FileFormat { kText, kSequenceFile };

  std::vector<std::string> urls =
      required("url", Type::list(Type::text().checked(check_url)),
               "The HTTP address of each NameNode, or of HttpFS, as in `http://namenode:9870`.");
  std::string path =
      required("path", Type::event_template().checked(check_path),
               "The folder. Missing ones are made. A field's value cannot add one or leave one.");
  std::string user = option("user", Type::text(), "rollway", "Who writes, in a cluster without Kerberos.");
  std::optional<std::string> delegation_token =
      option("delegation_token", Type::text(),
             "Logs in with this in place of `user`. Write `${file:PATH}`: it stays out of ZooKeeper, and can "
             "rotate.");
  FileFormat format = option("format", Type::choice<FileFormat>({"text", "sequence_file"}), "text",
                             "`text` has one event a line. `sequence_file` is what Flume writes by default.");
  std::optional<std::string> file_prefix =
      option("file_prefix", Type::text().checked(check_prefix), "The start of each file's name.");
  std::optional<std::string> file_suffix = option(
      "file_suffix", Type::text().checked(check_suffix),
      "The end of each name, in place of `.log`, `.ndjson` or `.seq`. Compressed text still gets `.gz` "
      "or `.zst` after it.");
  std::optional<int64_t> replication =
      option("replication", Type::integer(1, 512), "Copies of each block. Without it, the cluster decides.");
  std::string permission =
      option("permission", Type::text().checked(check_permission), "644",
             "The mode of files, in octal. Whoever may read them may also list and enter new folders.");
  ObjectOptions objects{*this, "none"};

  void check(const topology::Findings& findings) const;

  static void check_url(std::string_view text);
  static void check_path(std::string_view text);
  static void check_prefix(std::string_view text);
  static void check_suffix(std::string_view text);
  static void check_permission(std::string_view text);
};

}  // namespace rollway::catalog::sinks

#include <fmt/core.h>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/catalog/builtin.h"
#include "shared/deserializers/encoding.h"

namespace rollway::catalog {
namespace {

std::vector<topology::Option> multiline_members() {
  return {
      {"preset",
       topology::type::choice(
           {"auto", "java", "python", "go", "dotnet", "node", "ruby", "php", "rust", "mysql_slow", "csv"}),
       "Joins a language's stack traces and indented lines to their entry; `auto` knows all the languages. "
       "`mysql_slow` and `csv` join the records of those formats."},
      {"start", topology::type::regex(),
       "Matches the first line of a record. All other lines join the one before."},
      {"pattern", topology::type::regex(), "Filebeat's form: a line that matches joins its neighbour."},
      {"negate", topology::type::flag(), false, "With `pattern`: the lines that do not match join instead."},
      {"match", topology::type::choice({"after", "before"}), "after",
       "With `pattern`: such a line comes `after` the line that it joins, or `before` it."},
      {"flush_pattern", topology::type::regex(),
       "Matches the last line of a record, which then need not wait."},
      {"max_lines", topology::type::integer(1), 2000,
       "A record with more lines, or over `max_record`, goes on in another event."},
      {"timeout", topology::type::duration(1ms), "2s",
       "How long the last record waits for more lines. It runs only at the end of the file."},
  };
}

std::vector<topology::Option> with_reading(std::vector<topology::Option> options) {
  options.insert(
      options.end(),
      {
          {"deserializer", topology::type::component(topology::ComponentKind::kDeserializer),
           Json::object({{"type", "line"}}), "How bytes become records."},
          {"encoding", topology::type::text(),
           "An iconv name, such as `GBK` or `UTF-16`, to convert from. Without it, bytes pass as they are."},
          {"multiline", topology::type::object("multiline", multiline_members),
           "Joins lines into records, by one of `preset`, `start` and `pattern`."},
          {"max_record", topology::type::size(1, 256 * kMiB), "512KiB",
           "A longer line is cut here, and counted."},
          {"offset_field", topology::type::new_field(),
           "Gets the byte offset of the record's start; in Avro, its number."},
          {"flags_field", topology::type::new_field(),
           "Gets a list of `truncated`, `unterminated` and `split` on the records to which any applies."},
      });
  return options;
}

std::vector<topology::Option> with_files(std::vector<topology::Option> options) {
  options.insert(
      options.end(),
      {
          {"exclude", topology::type::list(topology::type::text()), Json::list(),
           "Globs of files to leave out. One without a `/` is matched against the file's name."},
          {"include_regex", topology::type::regex(), "Only files whose names hold a match are read."},
          {"exclude_regex", topology::type::regex(), "Files whose names hold a match are left out."},
          {"exclude_path_regex", topology::type::list(topology::type::regex()), Json::list(),
           "Files whose whole paths hold a match of any of these are left out."},
          {"path_field", topology::type::new_field(), "Gets the file's path, as the topology reaches it."},
          {"name_field", topology::type::new_field(), "Gets the file's name, without its folder."},
          {"rate_limit", topology::type::size(1),
           "The most that is read in a second. It slows, and never drops."},
          {"file_rate_limit", topology::type::size(1), "The same, for each file."},
          {"scan_interval", topology::type::duration(10ms), "10s",
           "How often to look for what inotify does not tell, as on a network file system."},
      });
  return with_reading(std::move(options));
}

topology::Option unterminated_timeout() {
  return {
      "unterminated_timeout", topology::type::duration(), "1m",
      "How long a last line waits for its newline before it goes without. `0s` waits until its input ends."};
}

void check_reading(const Json& options, const topology::Findings& findings) {
  const std::string& format = options["deserializer"]["type"].text();
  for (const char* key : {"encoding", "multiline"}) {
    if (options.has(key) && format != "line" && format != "container") {
      findings.error(key, fmt::format("the {} deserializer does not read lines; remove this", format));
    }
  }
  if (options.has("encoding")) {
    try {
      const deserializers::Encoding known(options["encoding"].text());
    } catch (const Error& error) {
      findings.error("encoding", error.what());
    }
  }
  const Json& multiline = options["multiline"];
  if (multiline.is_null()) return;
  if (int{multiline.has("preset")} + int{multiline.has("start")} + int{multiline.has("pattern")} != 1) {
    findings.error("multiline", R"(give exactly one of "preset", "start" and "pattern")");
  } else if (!multiline.has("pattern") &&
             (multiline["negate"].flag() || multiline["match"].text() != "after")) {
    findings.error("multiline", R"("negate" and "match" apply only to "pattern"; remove them)");
  }
}

void check_tail(const Json& options, const topology::Findings& findings) {
  check_reading(options, findings);
  for (const char* key : {"paths", "rotated_paths"}) {
    for (const std::string& path : options[key].texts()) {
      if (path.ends_with('/')) {
        findings.error(
            key, fmt::format("{} names a folder; for its files write {}", quote(path), quote(path + "*")));
      } else if (path.starts_with('~')) {
        findings.error(key, fmt::format("the ~ in {} is not expanded; write the whole path", quote(path)));
      }
    }
  }
}

void check_spooldir(const Json& options, const topology::Findings& findings) {
  check_reading(options, findings);
  const std::string& suffix = options["suffix"].text();
  if (suffix.empty() || suffix.find('/') != std::string::npos) {
    findings.error("suffix",
                   R"(this ends a file's name, so it cannot be empty or hold a "/"; try ".COMPLETED")");
  }
}

void check_exec(const Json& options, const topology::Findings& findings) {
  check_reading(options, findings);
  if (trim(options["command"].texts().front()).empty())
    findings.error("command", "this is empty; name a program");
}

void declare_deserializers(topology::Catalog& catalog) {
  constexpr auto kKind = topology::ComponentKind::kDeserializer;
  catalog.add({kKind, "line", "One record for each line, without its LF or CRLF.", {}});
  catalog.add(
      {kKind,
       "container",
       "Unwraps CRI and Docker JSON log files, and joins the fragments of each stream.",
       {
           {"stream", topology::type::choice({"all", "stdout", "stderr"}), "all", "Which output to read."},
           {"stream_field", topology::type::new_field(), "Gets `stdout` or `stderr`."},
           {"time_field", topology::type::new_field(),
            "Gets the runtime's time for the line; try `@timestamp`."},
       }});
  catalog.add({kKind,
               "avro",
               "One event for each record of an Avro container file, with its binary encoding as the body.",
               {
                   {"schema", topology::type::choice({"hash", "literal"}), "hash",
                    "What each event carries of its schema, in Flume's header `flume.avro.schema.hash` or "
                    "`flume.avro.schema.literal`."},
                   {"schema_field", topology::type::new_field(), "Gets it in place of Flume's header."},
               }});
  catalog.add({kKind,
               "plugin",
               "A deserializer from the node's `--plugin-dir`. Its name alone may also stand as the `type`.",
               {
                   topology::required("name", topology::type::text(), "The plugin's name."),
                   {"options", topology::type::map(topology::type::any()), Json::object(),
                    "Handed to the plugin as JSON."},
               }});
}

}  // namespace

void declare_file_sources(topology::Catalog& catalog) {
  constexpr auto kKind = topology::ComponentKind::kSource;
  catalog.add(
      {kKind, "tail", "Follows files as they grow and rotate, and keeps its place in them.",
       with_files({
           topology::required("paths", topology::type::list(topology::type::path()),
                              "Globs, with `*`, `?`, `[a-z]`, and `**` for any folders."),
           {"rotated_paths", topology::type::list(topology::type::path()), Json::list(),
            "Globs of where rotations go, if that is not the log's own folder or one below it."},
           {"start", topology::type::choice({"beginning", "end"}), "beginning",
            "Where to start in the files that are there when a path is first followed. Later files are read "
            "whole."},
           {"ignore_older", topology::type::duration(1ms),
            "A file that is found unchanged for this long is read from its end."},
           unterminated_timeout(),
           {"max_deleted", topology::type::size(), "1GiB",
            "How much of deleted files it keeps until their lines are delivered. Past this, the oldest are "
            "given up."},
           {"take_over", topology::type::path(),
            "Flume's taildir position file, or Filebeat's registry. The first run starts where that tool "
            "stopped."},
       }),
       check_tail});
  catalog.add(
      {kKind, "spooldir", "Reads each file that is put into a folder, and then marks it as done.",
       with_files({
           topology::required("directory", topology::type::path(), "The folder. It need not exist yet."),
           {"recursive", topology::type::flag(), false, "Whether to read the folders inside it too."},
           {"order", topology::type::choice({"oldest", "youngest", "random"}), "oldest",
            "Which waiting file is next."},
           {"on_complete", topology::type::choice({"rename", "delete", "keep"}), "rename",
            "What is done to a file once all its events are safe. `keep` only remembers it."},
           {"suffix", topology::type::text(), ".COMPLETED",
            "What `rename` appends. Files that end in it are not read."},
           {"settle", topology::type::duration(), "2s",
            "A file is whole when nothing has it open for writing and it has not changed for this long."},
       }),
       check_spooldir});
  catalog.add(
      {kKind, "exec",
       "Reads a command's output. It needs `--allow-exec`, and cannot resume: to follow a file, use `tail`.",
       with_reading({
           topology::required("command", topology::type::list(topology::type::text()),
                              "One string is run by `/bin/sh -c`. Several are a program and its arguments."),
           {"restart", topology::type::choice({"always", "on_failure", "never"}), "always",
            "Whether to run it again when it has ended."},
           {"backoff", topology::type::duration(1ms), "1s",
            "The wait before a restart. It doubles while runs keep failing."},
           {"max_backoff", topology::type::duration(1ms), "1m", "The longest that this wait grows."},
           {"stderr", topology::type::choice({"log", "read", "discard"}), "log",
            "Whether its standard error goes to the node's log, is read with its output, or goes nowhere."},
           unterminated_timeout(),
       }),
       check_exec});
  declare_deserializers(catalog);
}

}  // namespace rollway::catalog

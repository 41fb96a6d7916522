#pragma once

#include "shared/base/units.h"
#include "shared/topology/options.h"

namespace rollway::deserializers {

struct MultilineOptions : topology::Options {
  enum class Match { kAfter, kBefore };

  std::optional<std::string> preset =
      option("preset",
             Type::choice({"auto", "java", "python", "go", "dotnet", "node", "ruby", "php", "rust",
                           "mysql_slow", "csv"}),
             "Joins a language's stack traces and indented lines to their entry; `auto` knows all the "
             "languages. `mysql_slow` and `csv` join the records of those formats.");
  std::optional<std::string> start = option(
      "start", Type::regex(), "Matches the first line of a record. All other lines join the one before.");
  std::optional<std::string> pattern =
      option("pattern", Type::regex(), "Filebeat's form: a line that matches joins its neighbour.");
  bool negate =
      option("negate", Type::flag(), false, "With `pattern`: the lines that do not match join instead.");
  Match match = option("match", Type::choice<Match>({"after", "before"}), "after",
                       "With `pattern`: such a line comes `after` the line that it joins, or `before` it.");
  std::optional<std::string> flush_pattern =
      option("flush_pattern", Type::regex(), "Matches the last line of a record, which then need not wait.");
  int64_t max_lines = option("max_lines", Type::integer(1), 2000,
                             "A record with more lines, or over `max_record`, continues in another event.");
  Millis timeout =
      option("timeout", Type::duration(1ms), "2s",
             "How long the last record waits for more lines. It runs only at the end of the file.");
};

// How `tail`, `spooldir` and `exec` turn bytes into events.
struct ReadingOptions : topology::Options {
  Json deserializer = option("deserializer", Type::component(topology::ComponentKind::kDeserializer),
                             Json::object({{"type", "line"}}), "How bytes become records.");
  std::optional<std::string> encoding =
      option("encoding", Type::text(),
             "An iconv name, such as `GBK` or `UTF-16`, to convert from. Without it, bytes pass unchanged.");
  std::optional<MultilineOptions> multiline =
      option("multiline", Type::object<MultilineOptions>("multiline"),
             "Joins lines into records, by one of `preset`, `start` and `pattern`.");
  int64_t max_record = option("max_record", Type::size(1, 256 * kMiB), "512KiB",
                              "A longer line is truncated here, and counted.");
  std::optional<std::string> offset_field = option(
      "offset_field", Type::new_field(), "Gets the byte offset of the record's start; in Avro, its number.");
  std::optional<std::string> flags_field =
      option("flags_field", Type::new_field(),
             "Gets a list of `truncated`, `unterminated` and `split` on the records to which any applies.");

  void check(const topology::Findings& findings) const;
};

struct LineOptions : topology::Options {
  static constexpr std::string_view kType = "line";
};

struct ContainerOptions : topology::Options {
  static constexpr std::string_view kType = "container";

  enum class Stream { kAll, kStdout, kStderr };

  Stream stream =
      option("stream", Type::choice<Stream>({"all", "stdout", "stderr"}), "all", "Which output to read.");
  std::optional<std::string> stream_field =
      option("stream_field", Type::new_field(), "Gets `stdout` or `stderr`.");
  std::optional<std::string> time_field =
      option("time_field", Type::new_field(), "Gets the runtime's time for the line; try `@timestamp`.");
};

struct AvroOptions : topology::Options {
  static constexpr std::string_view kType = "avro";

  enum class Schema { kHash, kLiteral };

  Schema schema = option("schema", Type::choice<Schema>({"hash", "literal"}), "hash",
                         "What each event carries of its schema, in Flume's header `flume.avro.schema.hash` "
                         "or `flume.avro.schema.literal`.");
  std::optional<std::string> schema_field =
      option("schema_field", Type::new_field(), "Gets it in place of Flume's header.");
};

struct PluginOptions : topology::Options {
  static constexpr std::string_view kType = "plugin";

  std::string name = required("name", Type::text(), "The plugin's name.");
  topology::Entries<Json> options =
      option("options", Type::map(Type::any()), Json::object(), "Passed to the plugin as JSON.");
};

void declare_deserializers(topology::Catalog& catalog);

}  // namespace rollway::deserializers

#include "shared/catalog/sink_format.h"

#include <algorithm>
#include <map>

namespace rollway::catalog {
namespace {

std::string codec_of(const std::string& type, const Json& options) {
  if (type == "null") return "none";
  if (type == "relay") return "relay";
  if (type == "http") return options["format"].text() == "lines" ? "raw" : "json";
  if (type == "elasticsearch" || type == "lumberjack" || type == "otlp") return "json";
  return options.has("codec") ? options["codec"].text() : "raw";
}

std::string compression_of(const Json& options) {
  if (options.has("compression")) return options["compression"].text();
  const std::string& path = options["path"].text();
  if (path.ends_with(".gz")) return "gzip";
  return path.ends_with(".zst") ? "zstd" : "none";
}

int64_t framing_of(const std::string& type, const Json& options) {
  constexpr int64_t kLumberjackFrame = 10;
  constexpr std::string_view kBulkAction = "{\"\":{\"_index\":\"\"}}\n";
  if (type == "lumberjack") return kLumberjackFrame;
  if (type == "elasticsearch")
    return std::ssize(kBulkAction) + std::ssize(options["action"].text()) +
           std::ssize(options["index"].text()) + 1;
  // The others end each record with a line feed, or a comma.
  return type == "kafka" || type == "avro" || type == "relay" || type == "null" ? 0 : 1;
}

void add_template_fields(const Json& option, std::vector<std::string>& fields) {
  for (const Json& item : option.items()) add_template_fields(item, fields);
  for (const JsonMember& member : option.members()) add_template_fields(member.value, fields);
  const std::string& text = option.text();
  for (size_t at = text.find("%{"); at != std::string::npos; at = text.find("%{", at + 2)) {
    if (const size_t end = text.find_first_of(":}", at); end != std::string::npos)
      fields.push_back(text.substr(at + 2, end - at - 2));
  }
}

}  // namespace

SinkFormat sink_format(const std::string& name, const Json& options) {
  const std::string& type = options["type"].text();
  SinkFormat format{name,
                    type,
                    options["channel"].text(),
                    codec_of(type, options),
                    compression_of(options),
                    framing_of(type, options)};
  add_template_fields(options, format.reads);
  if (options.has("timestamp")) format.reads.push_back(options["timestamp"].text());
  return format;
}

std::vector<SinkFormat> sink_formats(const topology::Topology& topology) {
  // The lowest goes first: sinks with a priority, by that, and then the others as the group lists them.
  std::map<std::string, std::pair<bool, int64_t>> order;
  for (const auto& [name, group] : topology.sink_groups) {
    int64_t place = 0;
    for (const std::string& sink : group["sinks"].texts()) {
      const Json& priority = group["priority"][sink];
      order[sink] = {priority.is_null(), priority.is_null() ? ++place : -priority.integer()};
    }
  }
  std::vector<SinkFormat> formats;
  formats.reserve(topology.sinks.size());
  for (const auto& [name, options] : topology.sinks) formats.push_back(sink_format(name, options));
  std::ranges::stable_sort(formats, {}, [&order](const SinkFormat& format) { return order[format.name]; });
  return formats;
}

}  // namespace rollway::catalog

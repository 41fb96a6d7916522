#include "controller/importers/common/kafka_client.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

// "json" or "raw".
std::string import_codec(const Settings& output, std::string_view fallback, std::string& body) {
  const auto [name, codec] = codec_of(output, fallback);
  if (name == "rubydebug") output.note_at("codec", "Rollway prints JSON in place of rubydebug");
  const bool is_text = name == "plain" || name == "line";
  if (is_text) {
    body =
        codec.has("format") ? codec.translated("format", template_of) : "%{@timestamp} %{host:} %{message}";
    if (body == "%{message}") body.clear();
  } else if (!is_among(name, {"json", "json_lines", "rubydebug"})) {
    throw output.failure("codec", "json, json_lines, plain and line are imported, not " + quote(name));
  }
  codec.report_unread();
  return is_text ? "raw" : "json";
}

Json import_kafka(const Settings& output, std::string& body) {
  Json headers;
  for (const JsonMember& header : pairs_at(output, "message_headers"))
    output.in_key("message_headers", [&] { headers.set(header.key, template_of(header.value.text())); });
  Json options = component(
      "kafka",
      {{"brokers", brokers_of(output.text("bootstrap_servers", "localhost:9092"))},
       {"topic", output.translated("topic_id", template_of)},
       {"key", output.has("message_key") ? Json(output.translated("message_key", template_of)) : Json()},
       {"headers", headers},
       {"codec", import_codec(output, "plain", body)}});
  JavaKafkaClient(output, '_').import_producer(options);
  output.note({"partitioner"}, kKafkaPartitioning);
  output.note({"jaas_path"}, "Rollway reads no JAAS file");
  return options;
}

}  // namespace

Json import_output(const std::string& name, const Settings& output, std::string& body) {
  output.tuning({"workers"});
  if (name == "kafka") return import_kafka(output, body);
  if (name == "stdout") return component("console", {{"codec", import_codec(output, "rubydebug", body)}});
  if (name == "null") return component("null");
  if (name != "file") throw Error("only the outputs kafka, file, stdout and null are imported");
  output.tuning({"flush_interval", "stale_cleanup_interval", "create_if_deleted"});
  return component("file", {{"path", output.translated("path", template_of)},
                            {"codec", import_codec(output, "json_lines", body)}});
}

}  // namespace rollway::importers::logstash

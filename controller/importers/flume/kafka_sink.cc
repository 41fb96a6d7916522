#include "controller/importers/common/kafka_client.h"
#include "controller/importers/common/placeholders.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

const WordTable kTimeEscapes{{"%Y", "yyyy"}, {"%y", "yy"}, {"%m", "MM"},  {"%n", "M"},    {"%d", "dd"},
                             {"%e", "d"},    {"%H", "HH"}, {"%k", "H"},   {"%I", "hh"},   {"%l", "h"},
                             {"%M", "mm"},   {"%S", "ss"}, {"%a", "EEE"}, {"%A", "EEEE"}, {"%b", "MMM"},
                             {"%B", "MMMM"}, {"%p", "a"}};

// Turns Flume's escapes into a template. A template cannot give the host or the time of a header, so `steps`
// write those to fields below `scratch`.
std::string translate_topic(std::string_view topic, const std::string& scratch, Steps& steps) {
  std::string result;
  while (!topic.empty()) {
    const std::string field = fmt::format("{}.part{}", scratch, steps.size() + 1);
    const size_t close = topic.find(topic.starts_with("%{") ? '}' : ']');
    size_t size = topic.starts_with("%%") ? 2 : 1;
    if (topic[0] != '%' || size == 2) {
      result += topic.substr(0, size);
    } else if (topic.starts_with("%{") && close != std::string_view::npos) {
      size = close + 1;
      result += fmt::format("%{{{}:}}", header(topic.substr(2, close - 2)));
    } else if (topic.starts_with("%[") && close != std::string_view::npos) {
      size = close + 1;
      steps += component("host", {{"field", field}, {"use_ip", lower(topic.substr(0, size)) == "%[ip]"}});
      result += "%{" + field + "}";
    } else {
      std::string pattern;
      for (size = 0; const auto part = look_up(topic.substr(size, 2), kTimeEscapes); size += 2)
        pattern += *part;
      if (size == 0) throw Error("the escape {} has no equivalent", quote(topic.substr(0, 2)));
      steps += component("parse_time", {{"field", "timestamp"},
                                        {"format", "unix_ms"},
                                        {"target", field},
                                        {"output_format", pattern},
                                        {"output_zone", "local"}});
      result += "%{" + field + "}";
    }
    topic.remove_prefix(size);
  }
  return result;
}

// The topic header, where an event has it, overrides the configured topic.
std::string import_topic(const std::string& name, const Settings& sink, Steps& steps) {
  const std::string written = sink.text("kafka.topic", sink.text("topic", "default-flume-topic"));
  const std::string field = header_to_read(sink, "topicHeader", "topic");
  if (!sink.flag("allowTopicOverride", true)) return literal_template(written);
  if (written.find_first_of("%$") == std::string::npos) return fmt::format("%{{{}:{}}}", field, written);
  const std::string scratch = "@metadata." + header(name);
  const std::string topic =
      sink.in_key("kafka.topic", [&] { return translate_topic(written, scratch, steps); });
  if (topic == "%{" + field + ":}") return "%{" + field + "}";
  steps += {assignment("set", scratch + ".topic", topic), assignment("copy", field, scratch + ".topic")};
  return "%{" + scratch + ".topic}";
}

Json import_partition(const Settings& sink) {
  const Json field = optional_header(sink, "partitionIdHeader");
  const std::optional<int64_t> fallback = sink.integer("defaultPartitionId");
  if (field.is_null()) return fallback ? Json(std::to_string(*fallback)) : Json();
  return fmt::format("%{{{}{}}}", field.text(), fallback ? fmt::format(":{}", *fallback) : "");
}

}  // namespace

Json import_kafka_sink(const std::string& name, const Settings& sink, Steps& source_steps) {
  const bool is_legacy = !sink.text("brokerList").is_null() && !sink.has("kafka.bootstrap.servers");
  const Json timestamp = optional_header(sink, "timestampHeader");
  Json headers;
  for (const Setting& entry : sink.take_below("header"))
    headers.set(entry.value.text(), "%{" + header(entry.key) + "}");
  Json options = component(
      "kafka", {{"brokers", brokers_of(sink.require(is_legacy ? "brokerList" : "kafka.bootstrap.servers"))},
                {"topic", import_topic(name, sink, source_steps)},
                {"key", "%{key}"},
                {"partition", import_partition(sink)},
                {"timestamp", timestamp},
                {"headers", headers},
                {"codec", sink.flag("useFlumeEventFormat", false) ? "flume" : "raw"}});
  JavaKafkaClient(sink.below("kafka.producer"), '.').import_producer(options);
  import_acks(sink, "requiredAcks");
  sink.tuning({"flumeBatchSize", "kafka.flumeBatchSize", "batchSize"});
  return options;
}

}  // namespace rollway::importers::flume

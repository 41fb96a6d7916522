#include <map>

#include "controller/importers/common/kafka_client.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::flume {
namespace {

// The pattern for one of Flume's time escapes, or "".
std::string_view time_pattern(std::string_view escape) {
  static const std::map<std::string_view, std::string_view> kPatterns{
      {"%Y", "yyyy"}, {"%y", "yy"},   {"%m", "MM"},  {"%n", "M"},    {"%d", "dd"}, {"%e", "d"},
      {"%H", "HH"},   {"%k", "H"},    {"%I", "hh"},  {"%l", "h"},    {"%M", "mm"}, {"%S", "ss"},
      {"%a", "EEE"},  {"%A", "EEEE"}, {"%b", "MMM"}, {"%B", "MMMM"}, {"%p", "a"}};
  const auto found = kPatterns.find(escape.substr(0, 2));
  return found == kPatterns.end() ? "" : found->second;
}

// Turns Flume's escapes into a template. What a template cannot say is worked out by steps, below `place`.
std::string translate_topic(std::string_view topic, const std::string& place, Steps& steps) {
  std::string result;
  while (!topic.empty()) {
    const std::string field = fmt::format("{}.part{}", place, steps.size() + 1);
    const size_t close = topic.find(topic.starts_with("%{") ? '}' : ']');
    size_t size = topic.starts_with("%%") ? 2 : 1;
    if (topic[0] != '%' || size == 2) {
      result += topic.substr(0, size);
    } else if (topic.starts_with("%{") && close != std::string_view::npos) {
      size = close + 1;
      result += fmt::format("%{{{}:}}", header(topic.substr(2, close - 2)));
    } else if (topic.starts_with("%[") && close != std::string_view::npos) {
      size = close + 1;
      steps.push_back(
          component("host", {{"field", field}, {"use_ip", lower(topic.substr(0, size)) == "%[ip]"}}));
      result += "%{" + field + "}";
    } else {
      std::string pattern;
      for (size = 0; !time_pattern(topic.substr(size)).empty(); size += 2)
        pattern += time_pattern(topic.substr(size));
      if (size == 0) throw Error("the escape {} has no equivalent", quote(topic.substr(0, 2)));
      steps.push_back(component("parse_time", {{"field", "timestamp"},
                                               {"format", "unix_ms"},
                                               {"target", field},
                                               {"output_format", pattern},
                                               {"output_zone", "local"}}));
      result += "%{" + field + "}";
    }
    topic.remove_prefix(size);
  }
  return result;
}

std::string import_topic(const std::string& name, const Settings& sink, Steps& steps) {
  const std::string legacy = sink.text("topic", "default-flume-topic");
  const std::string written = sink.text("kafka.topic", legacy);
  const std::string field = header_to_read(sink, "topicHeader", "topic");
  if (!sink.flag("allowTopicOverride", true)) return literal_template(written);
  if (written.find_first_of("%$") == std::string::npos) return fmt::format("%{{{}:{}}}", field, written);
  const std::string place = "@metadata." + interceptors::escape_key(name);
  std::string topic;
  sink.in_key("kafka.topic", [&] { topic = translate_topic(written, place, steps); });
  if (topic == "%{" + field + ":}") return "%{" + field + "}";
  steps.push_back(assignment("set", place + ".topic", topic));
  steps.push_back(assignment("copy", field, place + ".topic"));
  return "%{" + place + ".topic}";
}

Json import_partition(const Settings& sink) {
  const Json field = sink.text("partitionIdHeader");
  const std::optional<int64_t> fallback = sink.integer("defaultPartitionId");
  if (field.is_null()) return fallback ? Json(std::to_string(*fallback)) : Json();
  return fmt::format("%{{{}{}}}", header(field.text()), fallback ? fmt::format(":{}", *fallback) : "");
}

}  // namespace

Json import_kafka_sink(const std::string& name, const Settings& sink, Steps& preparation) {
  const bool is_legacy = !sink.text("brokerList").is_null() && !sink.has("kafka.bootstrap.servers");
  const Json timestamp = sink.text("timestampHeader");
  Json headers;
  for (const Setting& entry : sink.take_below("header"))
    headers.set(entry.value.text(), "%{" + header(entry.key) + "}");
  Json options = component(
      "kafka", {{"brokers", brokers_of(sink.require(is_legacy ? "brokerList" : "kafka.bootstrap.servers"))},
                {"topic", import_topic(name, sink, preparation)},
                {"key", "%{key}"},
                {"partition", import_partition(sink)},
                {"timestamp", timestamp.is_null() ? Json() : Json(header(timestamp.text()))},
                {"headers", headers},
                {"codec", sink.flag("useFlumeEventFormat", false) ? "flume" : "raw"}});
  import_kafka_producer(sink.below("kafka.producer"), '.', options);
  import_acks(sink, "requiredAcks");
  sink.tuning({"flumeBatchSize", "kafka.flumeBatchSize", "batchSize"});
  return options;
}

}  // namespace rollway::importers::flume

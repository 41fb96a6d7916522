#include <algorithm>

#include "controller/importers/common/kafka_client.h"
#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/tls.h"
#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

constexpr const char* kTopicField = "@metadata.topic";

// "[a][b]:default" as "a.b:default".
std::string field_of(const std::string& reference) {
  const size_t close = reference.rfind(']', reference.find(':'));
  if (!reference.starts_with('[') || close == std::string::npos) throw Error("write a field as %{[a.b]}");
  return replace_all(reference.substr(1, close - 1), "][", ".") + reference.substr(close + 1);
}

std::string template_at(const Settings& settings, std::string_view key) {
  return settings.translated(key, [](const std::string& text) { return translate_template(text, field_of); });
}

Json import_tls(const Settings& ssl) {
  if (!ssl.has("") || !ssl.flag("enabled", true)) {
    ssl.note({""}, kTlsIsOff);
    return {};
  }
  const Json authority = import_authority(ssl, "certificate_authorities");
  if (!is_among(ssl.text("verification_mode", "full"), {"full", "strict"}))
    ssl.error_at("verification_mode", "Rollway always checks the certificate, and that it names the host");
  ssl.unsupported({"key_passphrase"}, kNoPassphrase);
  ssl.note({"supported_protocols"}, kTlsVersions);
  Json tls = Json::object({{"ca", authority}, {"cert", ssl.text("certificate")}, {"key", ssl.text("key")}});
  if (contains(tls.dump(), "-----BEGIN")) throw ssl.failure("", "Rollway reads PEM only from files");
  return tls;
}

Strings hosts_of(const Settings& output, std::string_view port) {
  Strings hosts = output.texts("hosts");
  for (std::string& host : hosts) host = with_port(host, port);
  return hosts;
}

std::string import_codec(const Settings& output, Steps& source_steps) {
  output.only("codec.json.pretty", "false", "Rollway writes each document on one line");
  output.only("codec.json.escape_html", "false", "Rollway escapes only what JSON requires");
  output.below("codec.json");  // marks an empty section as read
  if (!output.has("codec.format.string")) {
    output.only("codec", "json", "only the codecs json and format.string are imported");
    return "json";
  }
  const std::string format = template_at(output, "codec.format.string");
  if (format != "%{message}") source_steps += assignment("set", "@body", format);
  return "raw";
}

Json import_logstash(const Settings& output, Steps& source_steps) {
  const Strings hosts = hosts_of(output, "5044");
  const int64_t batch = output.integer("bulk_max_size").value_or(0);
  source_steps += assignment("static", "@metadata.beat", output.text("index", "filebeat"));
  output.note({"codec"}, "this output has no such option, so Filebeat ignores it too");
  output.note({"max_retries"}, "Rollway retries without limit");
  output.tuning({"worker", "workers", "pipelining", "slow_start", "backoff", "ttl", "escape_html", "queue"});
  const bool balances = output.flag("loadbalance", false) || hosts.size() == 1;
  return component("lumberjack",
                   {{"hosts", hosts},
                    {"balance", balances},
                    {"shuffle", !balances},
                    {"compression", output.integer("compression_level") == 0 ? "none" : "deflate"},
                    {"batch_size", only_if(batch > 0, std::min<int64_t>(batch, 10'000))},
                    {"timeout", duration_at(output, "timeout")},
                    {"tls", import_tls(output.below("ssl"))}});
}

// The first rule that gives a topic wins, so each preserves what an earlier one has set.
Steps import_topic_rule(const Settings& rule) {
  const std::vector<Setting> mappings = rule.take_below("mappings");
  const Json fallback = rule.text("default");
  const std::string field = mappings.empty() ? kTopicField : "@metadata.rule";
  const Json topic = ignoring_errors(assignment("set", field, template_at(rule, "topic")));
  Steps steps = mappings.empty() ? preserving(topic) : topic;
  for (const auto& [from, to, line] : mappings)
    steps += branch(test(field, "equals", from), preserving(assignment("static", kTopicField, to.text())));
  if (!fallback.is_null()) steps += preserving(assignment("static", kTopicField, fallback));
  return branch(import_when(rule), steps);
}

std::string import_topic(const Settings& output, Steps& source_steps) {
  const std::vector<Settings> rules = output.items("topics");
  if (rules.empty()) return template_at(output, "topic");
  for (const Settings& rule : rules) {
    source_steps += import_topic_rule(rule);
    rule.report_unread();
  }
  if (output.has("topic")) {
    const std::string topic = template_at(output, "topic");
    if (topic.find_first_of("%$") == std::string::npos) return fmt::format("%{{{}:{}}}", kTopicField, topic);
    source_steps += ignoring_errors(preserving(assignment("set", kTopicField, topic)));
  }
  return fmt::format("%{{{}}}", kTopicField);
}

Json import_kafka(const Settings& output, Steps& source_steps) {
  Json headers;
  for (const Settings& header : output.items("headers")) {
    headers.set(header.require("key"), literal_template(header.require("value")));
    header.report_unread();
  }
  const bool has_key = output.has("key");
  Json options = component("kafka", {{"brokers", hosts_of(output, "9092")},
                                     {"topic", import_topic(output, source_steps)},
                                     {"key", has_key ? Json(template_at(output, "key")) : Json()},
                                     {"headers", headers},
                                     {"codec", import_codec(output, source_steps)},
                                     {"compression", output.text("compression")},
                                     {"tls", import_tls(output.below("ssl"))}});
  allow_topic_creation(options);
  if (options["codec"].text() == "json") output.note_at("", "unlike Filebeat, Rollway leaves out @metadata");
  if (has_key) output.note_at("key", "Rollway hashes keys as Java's client does, so partitions may differ");
  if (output.has("username")) {
    const Json sasl = Json::object({{"mechanism", output.text("sasl.mechanism")},
                                    {"username", output.require("username")},
                                    {"password", output.require("password")}});
    import_login(output, "password", sasl, options);
  }
  if (output.has("kerberos")) throw output.failure("kerberos", "Rollway logs in only with PLAIN or SCRAM");
  const WordTable properties{{"client_id", "client.id"}, {"max_message_bytes", "message.max.bytes"}};
  for (const auto& [key, native] : properties) {
    // The default limit is librdkafka's too.
    if (const Json value = output.text(key); !value.is_null() && value.text() != "1000000")
      options.at("properties").set(native, value);
  }
  import_acks(output, "required_acks");
  output.unsupported({"partition.hash.hash"}, R"(Rollway partitions by key; put these fields in "key")");
  output.note({"partition"}, kKafkaPartitioning);
  output.note({"max_retries"}, "Rollway retries without limit");
  output.tuning({"version", "worker", "workers", "metadata", "backoff", "bulk_max_size",
                 "bulk_flush_frequency", "timeout", "broker_timeout", "channel_buffer_size", "keep_alive",
                 "compression_level", "queue"});
  return options;
}

Json import_file(const Settings& output, Steps& source_steps) {
  output.tuning({"permissions", "rotate_on_startup"});
  const std::string path = output.require("path") + "/" + output.text("filename", "filebeat");
  return component("file", {{"path", literal_template(path)},
                            {"codec", import_codec(output, source_steps)},
                            {"roll_size", size_of(1024 * output.integer("rotate_every_kb").value_or(10'240))},
                            {"keep", output.integer("number_of_files").value_or(7)}});
}

}  // namespace

Json import_output(const std::string& type, const Settings& output, Steps& source_steps) {
  if (type == "logstash") return import_logstash(output, source_steps);
  if (type == "kafka") return import_kafka(output, source_steps);
  if (type == "file") return import_file(output, source_steps);
  if (type != "console") throw Error("only the outputs logstash, kafka, file and console are imported");
  output.note({"pretty"}, "Rollway writes each document on one line");
  return component("console", {{"codec", import_codec(output, source_steps)}});
}

}  // namespace rollway::importers::filebeat

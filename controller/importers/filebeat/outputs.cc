#include <algorithm>

#include "controller/importers/common/kafka_client.h"
#include "controller/importers/common/placeholders.h"
#include "controller/importers/filebeat/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::filebeat {
namespace {

constexpr const char* kTopicField = "@metadata.topic";

std::string template_at(const Settings& settings, std::string_view key) {
  return settings.translated(key, [](const std::string& text) {
    return translate_template(text, [](const std::string& inside) {
      const size_t close = inside.rfind(']', inside.find(':'));
      if (!inside.starts_with('[') || close == std::string::npos)
        throw Error("a field is written as %{[a.b]}");
      return replace_all(inside.substr(1, close - 1), "][", ".") + inside.substr(close + 1);
    });
  });
}

Json import_tls(const Settings& ssl) {
  if (!ssl.has("")) return {};
  if (!ssl.flag("enabled", true)) {
    ssl.note({""}, "ssl is not enabled");
    return {};
  }
  const std::vector<std::string> authorities = ssl.texts("certificate_authorities");
  if (authorities.size() > 1)
    ssl.error_at("certificate_authorities", "only the first is imported; join them in one file");
  if (!is_among(ssl.text("verification_mode", "full"), {"full", "strict"})) {
    ssl.error_at("verification_mode", "Rollway always checks the certificate, and that it names the host");
  }
  ssl.unsupported({"key_passphrase"}, "Rollway reads only keys without one; remove it with openssl pkey");
  ssl.note({"supported_protocols"}, "Rollway speaks TLS 1.2 and later");
  Json tls = Json::object({{"ca", authorities.empty() ? Json() : Json(authorities[0])},
                           {"cert", ssl.text("certificate")},
                           {"key", ssl.text("key")}});
  if (tls.dump().find("-----BEGIN") != std::string::npos)
    throw ssl.failure("", "Rollway reads PEM only from files");
  return tls;
}

std::vector<std::string> hosts_of(const Settings& output, std::string_view port) {
  std::vector<std::string> hosts = output.texts("hosts");
  for (std::string& host : hosts) host = with_port(host, port);
  return hosts;
}

std::string import_codec(const Settings& output, Steps& preparation) {
  output.only("codec.json.pretty", "false", "Rollway writes each document on one line");
  output.only("codec.json.escape_html", "false", "Rollway escapes only what JSON requires");
  output.below("codec.json");
  if (!output.has("codec.format.string")) {
    output.only("codec", "json", "the codecs are json and format.string");
    return "json";
  }
  const std::string format = template_at(output, "codec.format.string");
  if (format != "%{message}") preparation.push_back(assignment("set", "@body", format));
  return "raw";
}

Json import_logstash(const Settings& output, Steps& preparation) {
  const std::vector<std::string> hosts = hosts_of(output, "5044");
  const std::optional<int64_t> batch = output.integer("bulk_max_size");
  preparation.push_back(assignment("static", "@metadata.beat", output.text("index", "filebeat")));
  output.note({"codec"}, "this output has no such option, so Filebeat ignores it too");
  output.note({"max_retries"}, "Rollway never gives up");
  output.tuning({"worker", "workers", "pipelining", "slow_start", "backoff", "ttl", "escape_html", "queue"});
  const bool balances = output.flag("loadbalance", false) || hosts.size() == 1;
  return component("lumberjack",
                   {{"hosts", hosts},
                    {"balance", balances},
                    {"shuffle", !balances},
                    {"compression", output.integer("compression_level") == 0 ? "none" : "deflate"},
                    {"batch_size", batch > 0 ? Json(std::min<int64_t>(*batch, 10'000)) : Json()},
                    {"timeout", duration_at(output, "timeout")},
                    {"tls", import_tls(output.below("ssl"))}});
}

// The first rule that gives a topic wins, so each leaves alone what an earlier one has set.
Steps import_topic_rule(const Settings& rule) {
  const Json mappings = [&rule] {
    Json table;
    for (const Setting& entry : rule.take_below("mappings")) table.set(entry.key, entry.value.text());
    return table;
  }();
  const Json fallback = rule.text("default");
  const std::string looked_up = mappings.is_null() ? kTopicField : "@metadata.rule";
  const auto first_to = [](Json step) {
    step.set("preserve_existing", true);
    return step;
  };
  Json topic = assignment("set", looked_up, template_at(rule, "topic"));
  topic.set("error_field", kQuietError);
  Steps steps{mappings.is_null() ? first_to(topic) : topic};
  for (const JsonMember& mapping : mappings.members()) {
    append(steps, branch(test(looked_up, "equals", mapping.key),
                         {first_to(assignment("static", kTopicField, mapping.value))}));
  }
  if (!fallback.is_null()) steps.push_back(first_to(assignment("static", kTopicField, fallback)));
  return branch(import_when(rule), steps);
}

std::string import_topic(const Settings& output, Steps& preparation) {
  const std::vector<Settings> rules = output.items("topics");
  if (rules.empty()) return template_at(output, "topic");
  for (const Settings& rule : rules) {
    append(preparation, import_topic_rule(rule));
    rule.report_unread();
  }
  if (output.has("topic")) {
    const std::string topic = template_at(output, "topic");
    if (topic.find_first_of("%$") == std::string::npos) return fmt::format("%{{{}:{}}}", kTopicField, topic);
    preparation.push_back(assignment("set", kTopicField, topic));
    preparation.back().set("preserve_existing", true);
    preparation.back().set("error_field", kQuietError);
  }
  return fmt::format("%{{{}}}", kTopicField);
}

Json import_kafka(const Settings& output, Steps& preparation) {
  Json headers;
  for (const Settings& header : output.items("headers")) {
    headers.set(header.require("key"), literal_template(header.require("value")));
    header.report_unread();
  }
  const bool has_key = output.has("key");
  Json options = component("kafka", {{"brokers", hosts_of(output, "9092")},
                                     {"topic", import_topic(output, preparation)},
                                     {"key", has_key ? Json(template_at(output, "key")) : Json()},
                                     {"headers", headers},
                                     {"codec", import_codec(output, preparation)},
                                     {"compression", output.text("compression")},
                                     {"tls", import_tls(output.below("ssl"))}});
  allow_topic_creation(options);
  if (options["codec"].text() == "json")
    output.note_at("", "unlike Filebeat, Rollway writes no @metadata into records");
  if (has_key)
    output.note_at("key", "Rollway hashes keys as Java's client does, so a key may change partition once");
  if (output.has("username")) {
    const Json sasl = Json::object({{"mechanism", output.text("sasl.mechanism")},
                                    {"username", output.require("username")},
                                    {"password", output.require("password")}});
    import_login(output, "password", sasl, options);
  }
  if (output.has("kerberos")) throw output.failure("kerberos", "Rollway logs in with PLAIN or SCRAM");
  for (const auto& [key, native] :
       {std::pair("client_id", "client.id"), {"max_message_bytes", "message.max.bytes"}}) {
    // The default limit is librdkafka's too.
    if (Json value = output.text(key); !value.is_null() && value.text() != "1000000")
      options.at("properties").set(native, std::move(value));
  }
  import_acks(output, "required_acks");
  output.unsupported({"partition.hash.hash"},
                     R"(Rollway partitions by the record's key; put these fields in "key")");
  output.note({"partition"}, "Rollway partitions by key, and spreads records that have none");
  output.note({"max_retries"}, "Rollway never gives up");
  output.tuning({"version", "worker", "workers", "metadata", "backoff", "bulk_max_size",
                 "bulk_flush_frequency", "timeout", "broker_timeout", "channel_buffer_size", "keep_alive",
                 "compression_level", "queue"});
  return options;
}

Json import_file(const Settings& output, Steps& preparation) {
  output.tuning({"permissions", "rotate_on_startup"});
  const std::string path = output.require("path") + "/" + output.text("filename", "filebeat");
  return component("file", {{"path", literal_template(path)},
                            {"codec", import_codec(output, preparation)},
                            {"roll_size", size_of(1024 * output.integer("rotate_every_kb").value_or(10'240))},
                            {"keep", output.integer("number_of_files").value_or(7)}});
}

}  // namespace

Json import_output(const std::string& type, const Settings& output, Steps& preparation) {
  if (type == "logstash") return import_logstash(output, preparation);
  if (type == "kafka") return import_kafka(output, preparation);
  if (type == "file") return import_file(output, preparation);
  if (type != "console")
    throw Error("the outputs logstash, kafka, file and console are imported, not {}", quote(type));
  output.note({"pretty"}, "Rollway writes each document on one line");
  return component("console", {{"codec", import_codec(output, preparation)}});
}

}  // namespace rollway::importers::filebeat

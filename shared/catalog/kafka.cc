#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/catalog/kafka_names.h"
#include "shared/text/template.h"

namespace rollway::catalog {
namespace {

// librdkafka can load libraries, run commands, read files and give up on messages, so a topology may set
// only the properties that are known to do none of that.
const std::vector<std::string>& allowed_properties() {
  static const std::vector<std::string> kAllowed{"api.version.request.timeout.ms",
                                                 "batch.num.messages",
                                                 "batch.size",
                                                 "broker.address.family",
                                                 "broker.address.ttl",
                                                 "client.id",
                                                 "client.rack",
                                                 "compression.level",
                                                 "connections.max.idle.ms",
                                                 "fetch.max.bytes",
                                                 "fetch.min.bytes",
                                                 "fetch.wait.max.ms",
                                                 "group.instance.id",
                                                 "heartbeat.interval.ms",
                                                 "isolation.level",
                                                 "linger.ms",
                                                 "max.in.flight",
                                                 "max.in.flight.requests.per.connection",
                                                 "max.partition.fetch.bytes",
                                                 "message.max.bytes",
                                                 "metadata.max.age.ms",
                                                 "partitioner",
                                                 "queue.buffering.backpressure.threshold",
                                                 "queue.buffering.max.ms",
                                                 "queued.max.messages.kbytes",
                                                 "reconnect.backoff.max.ms",
                                                 "reconnect.backoff.ms",
                                                 "request.timeout.ms",
                                                 "retry.backoff.ms",
                                                 "session.timeout.ms",
                                                 "socket.connection.setup.timeout.ms",
                                                 "socket.keepalive.enable",
                                                 "socket.nagle.disable",
                                                 "socket.receive.buffer.bytes",
                                                 "socket.send.buffer.bytes",
                                                 "socket.timeout.ms",
                                                 "ssl.cipher.suites",
                                                 "ssl.curves.list",
                                                 "ssl.key.password",
                                                 "ssl.sigalgs.list",
                                                 "topic.metadata.propagation.max.ms",
                                                 "topic.metadata.refresh.interval.ms"};
  return kAllowed;
}

bool restates_guarantee(const std::string& name, const std::string& value) {
  if (name == "acks" || name == "request.required.acks") return value == "all" || value == "-1";
  return name == "enable.idempotence" && value == "true";
}

std::string why_refused(const std::string& name) {
  struct Reason {
    std::string_view part;
    std::string_view text;
  };
  constexpr std::string_view kGuarantee =
      "Rollway always waits for all replicas, idempotently, and never gives up; remove it";
  constexpr auto kReasons = std::to_array<Reason>({
      {"acks", kGuarantee},
      {"idempotence", kGuarantee},
      {"retries", kGuarantee},
      {"message.timeout", kGuarantee},
      {"delivery.", kGuarantee},
      {"sasl.", R"(use the "sasl" option)"},
      {"ssl.", R"(use the "tls" option)"},
      {"security.", R"(use the "tls" and "sasl" options)"},
      {"compression.", R"(use the "compression" option)"},
      {"auto.commit", "Rollway commits an offset when its event is safe; remove it"},
      {"auto.offset.reset", R"(use the "start" option)"},
      {"auto.create", R"(use the sink's "create_topics" option)"},
      {"group.id", R"(use the "group" option)"},
      {"bootstrap.", R"(use the "brokers" option)"},
      {"max.request.size", R"(librdkafka calls it "message.max.bytes")"},
  });
  for (const Reason& reason : kReasons) {
    if (name.find(reason.part) != std::string::npos) return std::string(reason.text);
  }
  return suggest(name, allowed_properties());
}

void check_client(const Json& options, const topology::Findings& findings) {
  for (const auto& [name, value, location] : options["properties"].members()) {
    const std::vector<std::string>& allowed = allowed_properties();
    if (value.is_list() || value.is_object() || value.is_null()) {
      findings.error("properties." + name, "expected text, a number or a flag");
    } else if (std::find(allowed.begin(), allowed.end(), name) == allowed.end() &&
               !restates_guarantee(name, value.text())) {
      findings.error("properties." + name, "a topology may not set this property; " + why_refused(name));
    }
  }
  if (options["tls"].has("cert") != options["tls"].has("key")) {
    findings.error("tls", R"(a client certificate needs both "cert" and "key")");
  }
}

void check_kafka_sink(const Json& options, const topology::Findings& findings) {
  check_client(options, findings);
  const text::Template topic(options["topic"].text());
  if (topic.is_constant() && !is_topic_name(topic.prefix())) {
    findings.error("topic", fmt::format("{} cannot be a topic; {}", quote(topic.prefix()), kTopicRule));
  }
}

void check_kafka_source(const Json& options, const topology::Findings& findings) {
  check_client(options, findings);
  for (const std::string& topic : options["topics"].texts()) {
    if (topic.starts_with('^') || is_topic_name(topic)) continue;
    findings.error("topics", fmt::format("{} cannot be a topic; {}, or start a pattern with ^", quote(topic),
                                         kTopicRule));
  }
  if (options["group"].text().empty()) findings.error("group", "this is empty; name the consumer group");
}

std::vector<topology::Option> sasl_members() {
  return {
      {"mechanism", topology::type::choice({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}), "PLAIN",
       "How the password is proved."},
      topology::required("username", topology::type::text(), "The user's name."),
      topology::required("password", topology::type::text(),
                         "Write `${file:PATH}`: it stays out of ZooKeeper, and can rotate."),
  };
}

// `own` between the options that the source and the sink have in common.
std::vector<topology::Option> client_options(std::vector<topology::Option> own) {
  own.insert(own.begin(), topology::required("brokers", topology::type::list(topology::type::address()),
                                             "Some of the cluster's brokers, as `host:port`."));
  own.push_back(tls_option());
  own.emplace_back("sasl", topology::type::object("sasl", sasl_members), "Logs in with a password.");
  own.emplace_back("properties", topology::type::map(topology::type::any()), Json::object(),
                   "Tuning for librdkafka, from the list in [Kafka](kafka.md).");
  return own;
}

topology::Option record_codec(std::string help) {
  return {"codec", topology::type::choice({"raw", "json", "flume"}), "raw", std::move(help)};
}

topology::Declaration source_declaration() {
  return {
      topology::ComponentKind::kSource, "kafka",
      "Reads topics in a consumer group, and commits only what is safe. See [Kafka](kafka.md).",
      client_options({
          topology::required("topics", topology::type::list(topology::type::text()),
                             "Topics, or patterns of them that start with `^`."),
          topology::required("group", topology::type::text(),
                             "The consumer group. Nodes in one group share the partitions."),
          {"start", topology::type::choice({"beginning", "end"}), "beginning",
           "Where a partition starts if the group has no offset for it. `end` applies only to the partitions "
           "that "
           "exist when the source first runs."},
          record_codec("`raw` takes the value as the body; `json` takes an object's members as fields, and "
                       "its `message` as the body; `flume` reads Flume's event format. A value that is not "
                       "so stays raw, and is counted."),
          {"topic_field", topology::type::new_field(), "A field for the record's topic."},
          {"partition_field", topology::type::new_field(), "A field for its partition."},
          {"offset_field", topology::type::new_field(), "A field for its offset."},
          {"timestamp_field", topology::type::new_field(),
           "A field for its time, in milliseconds since 1970."},
          {"key_field", topology::type::new_field(),
           "A field for its key. Unlike those above, it replaces a field that the value gave."},
          {"headers", topology::type::map(topology::type::new_field()), Json::object(),
           "Fields for record headers, by the header's name."},
      }),
      check_kafka_source};
}

}  // namespace

bool is_topic_name(std::string_view text) {
  constexpr std::string_view kLegal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !text.empty() && text.size() <= 249 && text != "." && text != ".." &&
         text.find_first_not_of(kLegal) == std::string_view::npos;
}

void declare_kafka(topology::Catalog& catalog) {
  catalog.add(source_declaration());
  catalog.add(
      {topology::ComponentKind::kSink, "kafka",
       "Writes each event as a Kafka record, idempotently and with `acks=all`. See [Kafka](kafka.md).",
       client_options({
           topology::required("topic", topology::type::event_template(),
                              "The topic, such as `logs` or `%{topic:unsorted}`."),
           {"create_topics", topology::type::flag(),
            "Whether a broker that creates topics on first use may do so for this sink. By default, only if "
            "`topic` reads no field."},
           {"key", topology::type::event_template(),
            "The record's key, partitioned as Java's client does. None if a field is missing."},
           {"partition", topology::type::event_template(),
            "The partition's number. Chosen as usual if a field is missing."},
           {"timestamp", topology::type::field(),
            "A field with the record's time, in RFC 3339 or milliseconds. By default, the time of sending."},
           {"headers", topology::type::map(topology::type::event_template()), Json::object(),
            "Record headers. One whose field is missing is left out."},
           record_codec("`raw` writes the body alone; `json` writes the fields, and the body as `message`; "
                        "`flume` writes Flume's event format."),
           {"compression", topology::type::choice({"lz4", "zstd", "gzip", "snappy", "none"}), "lz4",
            "How batches are compressed."},
           {"window", topology::type::integer(1, 1'000'000), 16'000,
            "How many records may be unacknowledged before the next batch waits. Each takes about 200 bytes "
            "that no channel counts."},
       }),
       check_kafka_sink});
}

}  // namespace rollway::catalog

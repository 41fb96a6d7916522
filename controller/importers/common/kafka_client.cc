#include "controller/importers/common/kafka_client.h"

#include "controller/importers/common/option_values.h"
#include "controller/importers/common/tls.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

Json jaas_value(const std::string& jaas, std::string_view name) {
  const text::Regex pattern(fmt::format(R"re(\b{}\s*=\s*(?|"([^"]*)"|'([^']*)'|([^\s;]+)))re", name));
  text::Matcher matcher;
  return matcher.first(pattern, jaas) == text::Regex::Result::kMatch ? Json(matcher.group(1)) : Json();
}

}  // namespace

void JavaKafkaClient::note(Settings::Keys keys, std::string_view why) const {
  for (const std::string_view dotted : keys) settings_.note({key(dotted)}, why);
}

void JavaKafkaClient::import_sasl(Json& options) const {
  const std::string mechanism_key = key("sasl.mechanism");
  const std::string mechanism = settings_.text(mechanism_key, "GSSAPI");
  if (!is_among(mechanism, {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}))
    throw settings_.failure(mechanism_key, "Rollway logs in with PLAIN or SCRAM, not " + quote(mechanism));
  const std::string jaas = settings_.text(key("sasl.jaas.config"), "");
  Json sasl = Json::object({{"mechanism", mechanism},
                            {"username", jaas_value(jaas, "username")},
                            {"password", jaas_value(jaas, "password")}});
  if (!sasl.has("username") || !sasl.has("password")) {
    settings_.error_at(mechanism_key, R"(the login is in a JAAS file; give it in the topology's "sasl")");
    sasl.set("username", "${env:KAFKA_USERNAME}");
    sasl.set("password", "${env:KAFKA_PASSWORD}");
  }
  import_login(settings_, key("sasl.jaas.config"), std::move(sasl), options);
}

void JavaKafkaClient::import_security(Json& options) const {
  const std::string protocol = lower(settings_.text(key("security.protocol"), "plaintext"));
  if (!is_among(protocol, {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"}))
    throw settings_.failure(key("security.protocol"), "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
  if (protocol.starts_with("sasl")) import_sasl(options);
  if (!protocol.ends_with("ssl")) return;
  Json& tls = options.set("tls", Json::object());
  import_trust_store(settings_, key("ssl.truststore.location"), tls);
  import_key_store(settings_, key("ssl.keystore.location"), tls);
  note({"ssl.truststore.password", "ssl.truststore.type", "ssl.keystore.password", "ssl.keystore.type",
        "ssl.key.password"},
       kNoStoreOptions);
  settings_.only(key("ssl.endpoint.identification.algorithm"), "https",
                 "Rollway always checks that a certificate names its host");
}

void JavaKafkaClient::import_producer(Json& options) const {
  allow_topic_creation(options);
  if (const Json compression = settings_.text(key("compression.type")); !compression.is_null())
    options.set("compression", lower(compression.text()));
  import_security(options);
  const WordTable properties{{"client.id", "client.id"}, {"max.request.size", "message.max.bytes"}};
  for (const auto& [java, native] : properties) {
    if (const Json value = settings_.text(key(java)); !value.is_null())
      options.at("properties").set(native, value);
  }
  import_acks(settings_, "acks");
  note({"retries", "enable.idempotence", "delivery.timeout.ms", "max.block.ms"},
       "Rollway writes idempotently, and retries without limit");
  note({"batch.size", "linger.ms", "buffer.memory", "request.timeout.ms", "retry.backoff.ms",
        "reconnect.backoff.ms", "reconnect.backoff.max.ms", "metadata.max.age.ms",
        "metadata.fetch.timeout.ms", "max.in.flight.requests.per.connection", "connections.max.idle.ms",
        "send.buffer.bytes", "receive.buffer.bytes", "client.dns.lookup"},
       R"(this tuning is for Java's client; librdkafka's own goes in "properties")");
  for (const std::string& serializer : {key("key.serializer"), key("value.serializer")}) {
    const std::string name = settings_.text(serializer, "StringSerializer");
    if (!name.ends_with("StringSerializer") && !name.ends_with("ByteArraySerializer"))
      settings_.error_at(serializer, "Rollway cannot run a Java serializer; it writes the bytes as they are");
  }
}

void JavaKafkaClient::import_consumer(Json& options) const {
  const std::string reset = lower(settings_.text(key("auto.offset.reset"), "latest"));
  options.set("start", is_among(reset, {"earliest", "smallest"}) ? "beginning" : "end");
  import_security(options);
  note({"enable.auto.commit", "auto.commit.interval.ms"}, "Rollway commits only acknowledged events");
  note(
      {"client.id", "max.poll.records", "max.poll.interval.ms", "session.timeout.ms", "heartbeat.interval.ms",
       "request.timeout.ms", "fetch.min.bytes", "fetch.max.bytes", "fetch.max.wait.ms", "timeout.ms",
       "max.partition.fetch.bytes", "receive.buffer.bytes", "send.buffer.bytes"},
      "this tuning is for Java's client");
}

void allow_topic_creation(Json& options) {
  if (contains(options["topic"].text(), "%{")) options.set("create_topics", true);
}

void import_acks(const Settings& settings, std::string_view key) {
  if (!is_among(settings.text(key, "all"), {"all", "-1"}))
    settings.note_at(key, "Rollway always waits for all replicas");
}

void import_login(const Settings& settings, std::string_view key, Json sasl, Json& options) {
  if (!sasl["password"].text().starts_with("${env:"))
    settings.note_at(key,
                     "the password is now in the topology; replace it by ${file:PATH} before you publish");
  options.set("sasl", std::move(sasl));
}

Json brokers_of(std::string_view list) {
  Strings brokers = words_of(list, ", \t");
  for (std::string& broker : brokers)
    broker = with_port(contains(broker, "://") ? broker.substr(broker.find("://") + 3) : broker, "9092");
  return brokers;
}

}  // namespace rollway::importers

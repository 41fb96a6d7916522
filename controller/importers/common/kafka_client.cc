#include "controller/importers/common/kafka_client.h"

#include <algorithm>

#include "controller/importers/common/steps.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

std::string client_key(std::string_view key, char separator) {
  return replace_all(key, ".", std::string(1, separator));
}

void note_each(const Settings& client, char separator, Settings::Keys keys, std::string_view why) {
  for (const std::string_view key : keys) client.note({client_key(key, separator)}, why);
}

Json jaas_value(const std::string& jaas, std::string_view name) {
  const text::Regex pattern(fmt::format(R"re(\b{}\s*=\s*(?|"([^"]*)"|'([^']*)'|([^\s;]+)))re", name));
  text::Matcher matcher;
  return matcher.first(pattern, jaas) == text::Regex::Result::kMatch ? Json(matcher.group(1)) : Json();
}

void import_sasl(const Settings& client, char separator, Json& options) {
  const std::string mechanism_key = client_key("sasl.mechanism", separator);
  const std::string jaas_key = client_key("sasl.jaas.config", separator);
  const std::string mechanism = client.text(mechanism_key, "GSSAPI");
  if (!is_among(mechanism, {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"})) {
    throw client.failure(mechanism_key,
                         fmt::format("Rollway logs in with PLAIN or SCRAM, not {}", quote(mechanism)));
  }
  const std::string jaas = client.text(jaas_key, "");
  Json sasl = Json::object({{"mechanism", mechanism},
                            {"username", jaas_value(jaas, "username")},
                            {"password", jaas_value(jaas, "password")}});
  if (!sasl.has("username") || !sasl.has("password")) {
    client.error_at(mechanism_key, R"(the login is in a JAAS file; give it in the topology's "sasl")");
    sasl.set("username", "${env:KAFKA_USERNAME}");
    sasl.set("password", "${env:KAFKA_PASSWORD}");
  }
  import_login(client, jaas_key, std::move(sasl), options);
}

std::string without_extension(const std::string& path) {
  const size_t dot = path.find_last_of("./}");
  return dot != std::string::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

}  // namespace

void import_kafka_security(const Settings& client, char separator, Json& options) {
  const std::string protocol_key = client_key("security.protocol", separator);
  const std::string protocol = lower(client.text(protocol_key, "plaintext"));
  if (!is_among(protocol, {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"})) {
    throw client.failure(protocol_key, "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
  }
  if (protocol.starts_with("sasl")) import_sasl(client, separator, options);
  if (!protocol.ends_with("ssl")) return;
  Json tls = Json::object();
  import_trust_store(client, client_key("ssl.truststore.location", separator), tls);
  import_key_store(client, client_key("ssl.keystore.location", separator), tls);
  options.set("tls", std::move(tls));
  note_each(client, separator,
            {"ssl.truststore.password", "ssl.truststore.type", "ssl.keystore.password", "ssl.keystore.type",
             "ssl.key.password"},
            "PEM files need none");
  client.only(client_key("ssl.endpoint.identification.algorithm", separator), "https",
              "Rollway always checks that a certificate names its host");
}

void allow_topic_creation(Json& options) {
  if (options["topic"].text().find("%{") != std::string::npos) options.set("create_topics", true);
}

void import_kafka_producer(const Settings& client, char separator, Json& options) {
  allow_topic_creation(options);
  if (const Json compression = client.text(client_key("compression.type", separator));
      !compression.is_null()) {
    options.set("compression", lower(compression.text()));
  }
  import_kafka_security(client, separator, options);
  for (const auto& [java, native] :
       {std::pair("client.id", "client.id"), {"max.request.size", "message.max.bytes"}}) {
    if (Json value = client.text(client_key(java, separator)); !value.is_null()) {
      options.at("properties").set(native, std::move(value));
    }
  }
  import_acks(client, "acks");
  note_each(client, separator, {"retries", "enable.idempotence", "delivery.timeout.ms", "max.block.ms"},
            "Rollway writes idempotently, and never gives up");
  note_each(client, separator,
            {"batch.size", "linger.ms", "buffer.memory", "request.timeout.ms", "retry.backoff.ms",
             "reconnect.backoff.ms", "reconnect.backoff.max.ms", "metadata.max.age.ms",
             "metadata.fetch.timeout.ms", "max.in.flight.requests.per.connection", "connections.max.idle.ms",
             "send.buffer.bytes", "receive.buffer.bytes", "client.dns.lookup"},
            R"(this tuning is for Java's client; librdkafka's own goes in "properties")");
  for (const char* key : {"key.serializer", "value.serializer"}) {
    const std::string name = client.text(client_key(key, separator), "StringSerializer");
    if (!name.ends_with("StringSerializer") && !name.ends_with("ByteArraySerializer")) {
      client.error_at(client_key(key, separator),
                      "Rollway cannot run a Java serializer; it writes the bytes as they are");
    }
  }
}

void import_kafka_consumer(const Settings& client, char separator, Json& options) {
  const std::string reset = lower(client.text(client_key("auto.offset.reset", separator), "latest"));
  options.set("start", is_among(reset, {"earliest", "smallest"}) ? "beginning" : "end");
  import_kafka_security(client, separator, options);
  note_each(client, separator, {"enable.auto.commit", "auto.commit.interval.ms"},
            "Rollway commits exactly what is safe");
  note_each(
      client, separator,
      {"client.id", "max.poll.records", "max.poll.interval.ms", "session.timeout.ms", "heartbeat.interval.ms",
       "request.timeout.ms", "fetch.min.bytes", "fetch.max.bytes", "fetch.max.wait.ms", "timeout.ms",
       "max.partition.fetch.bytes", "receive.buffer.bytes", "send.buffer.bytes"},
      "this tuning is for Java's client");
}

void import_acks(const Settings& settings, std::string_view key) {
  if (!is_among(settings.text(key, "all"), {"all", "-1"}))
    settings.note_at(key, "Rollway always waits for all replicas");
}

void import_login(const Settings& settings, std::string_view key, Json sasl, Json& options) {
  if (!sasl["password"].text().starts_with("${env:")) {
    settings.note_at(key,
                     "the password is now in the topology; write ${file:PATH} there before you publish it");
  }
  options.set("sasl", std::move(sasl));
}

Json brokers_of(std::string_view list) {
  Json brokers = Json::list();
  for (const std::string& broker : words_of(list, ", \t")) {
    const size_t scheme = broker.find("://");
    brokers.push(with_port(scheme == std::string::npos ? broker : broker.substr(scheme + 3), "9092"));
  }
  return brokers;
}

void import_key_store(const Settings& settings, std::string_view key, Json& tls) {
  const Json store = settings.text(key);
  if (store.is_null()) return;
  const std::string stem = without_extension(store.text());
  tls.set("cert", stem + ".crt");
  tls.set("key", stem + ".key");
  settings.error_at(
      key, fmt::format("Rollway reads PEM, not Java's stores; export the certificate to {0}.crt and its "
                       "key to {0}.key, as docs/migration.md shows",
                       stem));
}

void import_trust_store(const Settings& settings, std::string_view key, Json& tls) {
  const Json store = settings.text(key);
  if (store.is_null()) return;
  const std::string path = without_extension(store.text()) + ".pem";
  tls.set("ca", path);
  settings.error_at(key,
                    fmt::format("Rollway reads PEM, not Java's stores; export the certificates to {}, as "
                                "docs/migration.md shows",
                                path));
}

}  // namespace rollway::importers

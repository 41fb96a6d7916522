#include "controller/importers/common/kafka_client.h"
#include "controller/importers/flume/agent.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::flume {
namespace {

Json sender_tls(const Settings& sink) {
  const Settings::Keys of_stores{"truststore", "truststore-password", "truststore-type", "trust-all-certs"};
  if (!sink.flag("ssl", false)) {
    sink.note(of_stores, "ssl is off");
    return {};
  }
  Json tls = Json::object();
  import_trust_store(sink, "truststore", tls);
  sink.only("trust-all-certs", "false",
            R"(Rollway always checks certificates; give the one to trust as "ca")");
  sink.note_at("ssl", "unlike Flume, Rollway checks that the certificate names the host");
  sink.note(of_stores, "PEM files need none");
  sink.note({"exclude-protocols"}, "Rollway speaks TLS 1.2 and later");
  return tls;
}

Json import_avro(const Settings& sink) {
  sink.tuning({"connect-timeout", "compression-level", "maxIoWorkers"});
  sink.note({"reset-connection-interval"},
            R"(Rollway keeps its connections; to spread the load, list all "hosts")");
  const std::optional<int64_t> batch = sink.integer("batch-size");
  const std::optional<int64_t> timeout = sink.integer("request-timeout");
  if (timeout && *timeout < 2000)
    sink.note_at("request-timeout", "this is below Rollway's least; its default applies");
  return component("avro",
                   {{"hosts", std::vector{address_of(sink.require("hostname"), sink.require("port"))}},
                    {"compression", import_compression(sink)},
                    {"batch_size", batch ? Json(*batch) : Json()},
                    {"timeout", timeout >= 2000 ? duration_of(timeout) : Json()},
                    {"tls", sender_tls(sink)}});
}

Json import_file_roll(const std::string& name, const Settings& sink) {
  const std::string serializer = type_of(sink, "sink.serializer", "text");
  const bool has_headers = is_among(serializer, {"header_and_text", "headerandbodytexteventserializer"});
  if (!has_headers && !is_among(serializer, {"text", "bodytexteventserializer"})) {
    throw sink.failure("sink.serializer",
                       "Rollway writes files with the serializers text and header_and_text only");
  }
  sink.only("sink.serializer.appendNewline", "true", "Rollway ends every event with a newline");
  sink.tuning({"sink.batchSize", "batchSize"});
  std::string folder = sink.require("sink.directory");
  if (!folder.ends_with('/')) folder += '/';
  const std::string path = fmt::format("{}{}{}.{}", folder, sink.text("sink.pathManager.prefix", ""), name,
                                       sink.text("sink.pathManager.extension", "log"));
  sink.note({"sink.pathManager"}, "Rollway names a file when it rolls it");
  const int64_t interval = sink.integer("sink.rollInterval").value_or(30);
  return component("file", {{"path", literal_template(path)},
                            {"codec", has_headers ? "header_and_text" : "raw"},
                            {"roll_interval", interval > 0 ? duration_of(interval, 1000) : Json()}});
}

}  // namespace

std::string import_compression(const Settings& avro) {
  std::string compression = lower(avro.text("compression-type", "none"));
  if (compression == "deflate" && avro.flag("ssl", false)) {
    avro.note_at("compression-type",
                 "with ssl too, Flume 1.10 and later cannot be the other end; turn one off there and here");
  }
  return compression;
}

Json import_sink(const std::string& name, const Settings& sink, Steps& preparation) {
  const std::string type = type_of(sink);
  if (type == "kafkasink") return import_kafka_sink(name, sink, preparation);
  if (is_among(type, {"avro", "avrosink"})) return import_avro(sink);
  if (is_among(type, {"file_roll", "rollingfilesink"})) return import_file_roll(name, sink);
  if (is_among(type, {"logger", "loggersink"})) {
    sink.note({"maxBytesToLog"}, "Rollway prints the whole body");
    return component("console", {{"codec", "header_and_text"}});
  }
  if (is_among(type, {"null", "nullsink"})) {
    sink.tuning({"batchSize", "logEveryNEvents"});
    return component("null");
  }
  throw sink.failure("type",
                     fmt::format("Rollway has no {} sink; keep a Flume agent for it, behind an avro sink",
                                 quote(sink.require("type"))));
}

}  // namespace rollway::importers::flume

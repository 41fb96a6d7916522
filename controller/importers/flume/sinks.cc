#include "controller/importers/common/placeholders.h"
#include "controller/importers/common/tls.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/json/record.h"

namespace rollway::importers::flume {
namespace {

Json import_tls(const Settings& sink) {
  const Settings::Keys store_keys{"truststore", "truststore-password", "truststore-type", "trust-all-certs"};
  if (!sink.flag("ssl", false)) {
    sink.note(store_keys, kTlsIsOff);
    return {};
  }
  Json tls = Json::object();
  import_trust_store(sink, "truststore", tls);
  sink.only("trust-all-certs", "false", R"(Rollway always checks certificates; put the trusted one in "ca")");
  sink.note_at("ssl", "unlike Flume, Rollway checks that the certificate names the host");
  sink.note(store_keys, kNoStoreOptions);
  sink.note({"exclude-protocols"}, kTlsVersions);
  return tls;
}

Json import_avro(const Settings& sink) {
  sink.tuning({"connect-timeout", "compression-level", "maxIoWorkers"});
  sink.note({"reset-connection-interval"}, R"(connections stay open; to spread the load, list all "hosts")");
  const std::optional<int64_t> batch = sink.integer("batch-size");
  const std::optional<int64_t> timeout = sink.integer("request-timeout");
  if (timeout && *timeout < 2000)
    sink.note_at("request-timeout", "this is below Rollway's minimum of 2s, so its default applies");
  return component("avro", {{"hosts", Strings{address_of(sink.require("hostname"), sink.require("port"))}},
                            {"compression", import_compression(sink)},
                            {"batch_size", to_json(batch)},
                            {"timeout", only_if(timeout >= 2000, duration_of(timeout))},
                            {"tls", import_tls(sink)}});
}

Json import_file_roll(const std::string& name, const Settings& sink) {
  const std::string serializer = type_of(sink, "sink.serializer", "text");
  const bool has_headers = is_among(serializer, {"header_and_text", "headerandbodytexteventserializer"});
  if (!has_headers && !is_among(serializer, {"text", "bodytexteventserializer"}))
    throw sink.failure("sink.serializer", "only the serializers text and header_and_text are imported");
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
                            {"roll_interval", only_if(interval > 0, duration_of(interval, 1000))}});
}

}  // namespace

Json import_sink(const std::string& name, const Settings& sink, Steps& source_steps) {
  const std::string type = type_of(sink);
  if (type == "kafkasink") return import_kafka_sink(name, sink, source_steps);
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
  throw sink.failure("type", "Rollway has no " + quote(sink.require("type")) +
                                 " sink; keep a Flume agent for it, behind an avro sink");
}

}  // namespace rollway::importers::flume

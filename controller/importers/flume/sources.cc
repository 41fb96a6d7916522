#include "controller/importers/common/kafka_client.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/tls.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers::flume {
namespace {

// What stands before the part of a syslog message that Flume keeps as the body.
constexpr const char* kSyslogHeader = R"(^<\d+>(?:1 \S+ \S+ |\w{3} +\d+ \d\d:\d\d:\d\d \S+ )?)";

Json import_tls(const Settings& source) {
  const Settings::Keys store_keys{"keystore", "keystore-password", "keystore-type", "keystorePassword"};
  if (!source.flag("ssl", source.flag("enableSSL", false))) {
    source.note(store_keys, kTlsIsOff);
    return {};
  }
  Json tls;
  import_key_store(source, "keystore", tls);
  if (tls.is_null()) throw source.failure("ssl", R"(this uses the JVM's key store; name it in "keystore")");
  source.note(store_keys, kNoStoreOptions);
  source.note({"exclude-protocols", "excludeProtocols"}, kTlsVersions);
  source.unsupported({"include-protocols", "include-cipher-suites", "exclude-cipher-suites"},
                     "Rollway takes its protocols and ciphers from OpenSSL's configuration");
  return tls;
}

std::string port_of(const Settings& source, std::string_view key, const std::string& port) {
  if (port.find_first_not_of("0123456789") == std::string::npos || port.starts_with("${env:")) return port;
  throw source.failure(key, quote(port) + " is not a port; write digits, or ${env:NAME}");
}

std::string listen_of(const Settings& source) {
  return address_of(source.text("bind", "0.0.0.0"), port_of(source, "port", source.require("port")));
}

// Rollway's own limits are far above Flume's defaults, so only a higher one is worth writing.
Json raised_limit(const Settings& source, std::string_view key, int64_t own) {
  const std::optional<int64_t> limit = source.integer(key);
  if (limit && *limit <= own) source.note_at(key, "Rollway accepts lines of up to " + format_size(own));
  return only_if(limit > own, size_of(limit));
}

Json import_exec(const Settings& source) {
  const std::string command = source.require("command");
  Strings words = words_of(source.text("shell", ""));
  if (words.empty()) {
    words = words_of(command);
  } else {
    // Rollway runs a command that is one text with /bin/sh.
    if (is_among(join(words, " "), {"/bin/sh -c", "sh -c"})) words.clear();
    words.push_back(command);
  }
  source.note_at("command", command.starts_with("tail ")
                                ? "the node needs --allow-exec; a tail source does not, and can resume"
                                : "the node needs --allow-exec");
  source.tuning({"batchSize", "batchTimeout"});
  const bool restarts = source.flag("restart", false);
  const Json backoff = duration_of(source.integer("restartThrottle").value_or(10'000));
  return component("exec", {{"command", one_or_list(words)},
                            {"restart", restarts ? "always" : "never"},
                            {"backoff", only_if(restarts, backoff)},
                            {"stderr", source.flag("logStdErr", false) ? "log" : "discard"},
                            {"encoding", encoding_of(source.text("charset", ""))}});
}

// Null if the setting has its default, `fallback`.
Json name_regex(const Settings& source, std::string_view key, std::string_view fallback) {
  return source.text(key, fallback) == fallback ? Json() : Json(source.translated(key, java_name_regex));
}

Json import_deserializer(const Settings& source) {
  const std::string type = type_of(source, "deserializer", "line");
  if (is_among(type, {"line", "linedeserializer"})) return {};
  if (!is_among(type, {"avro", "avroeventdeserializer"}))
    throw source.failure("deserializer", "Rollway cannot run a Java deserializer; write it as a plugin");
  return component("avro", {{"schema", lower(source.text("deserializer.schemaType", "hash"))}});
}

Json import_spooldir(const Settings& source) {
  const auto field_if = [&source](const std::string& key, const char* fallback) {
    const std::string name = header(source.text(key + "Key", fallback));
    return only_if(source.flag(key, false), name);
  };
  const bool deletes = lower(source.text("deletePolicy", "never")) == "immediate";
  const bool tracks = lower(source.text("trackingPolicy", "rename")) == "tracker_dir";
  if (tracks && !deletes)
    source.error_at("trackingPolicy", "Rollway cannot tell which files Flume has read; move them away first");
  source.note({"trackerDir"}, "Rollway keeps its checkpoints in --data-dir");
  source.note({"decodeErrorPolicy"}, "Rollway never stops at bytes that are not valid");
  source.tuning({"pollDelay", "batchSize", "maxBackoff", "bufferMaxLines", "bufferMaxLineLength"});
  source.only("deserializer.outputCharset", "UTF-8", "Rollway converts only to UTF-8");
  const char* on_complete = deletes ? "delete" : tracks ? "keep" : "rename";
  return component("spooldir",
                   {{"directory", source.require("spoolDir")},
                    {"recursive", source.flag("recursiveDirectorySearch", false)},
                    {"include_regex", name_regex(source, "includePattern", "^.*$")},
                    {"exclude_regex", name_regex(source, "ignorePattern", "^$")},
                    {"order", lower(source.text("consumeOrder", "oldest"))},
                    {"on_complete", on_complete},
                    {"suffix", source.text("fileSuffix")},
                    {"path_field", field_if("fileHeader", "file")},
                    {"name_field", field_if("basenameHeader", "basename")},
                    {"encoding", encoding_of(source.text("inputCharset", ""))},
                    {"max_record", raised_limit(source, "deserializer.maxLineLength", 512 * kKiB)},
                    {"deserializer", import_deserializer(source)}});
}

Json import_netcat(const Settings& source) {
  if (!encoding_of(source.text("encoding", "")).is_null()) source.error_at("encoding", kNoConversion);
  return component("netcat", {{"listen", listen_of(source)},
                              {"acknowledge", source.flag("ack-every-event", true)},
                              {"max_size", raised_limit(source, "max-line-length", 512 * kKiB)}});
}

Json import_avro(const Settings& source) {
  source.tuning({"threads"});
  // Rollway recognises deflate by itself.
  import_compression(source);
  if (source.flag("ipFilter", false))
    source.unsupported({"ipFilterRules"},
                       "Rollway accepts any address; use a firewall or client certificates");
  source.note({"ipFilterRules"}, "this has no effect, because ipFilter is off");
  return component("avro", {{"listen", listen_of(source)}, {"tls", import_tls(source)}});
}

Json import_http(const Settings& source) {
  if (type_of(source, "handler", "jsonhandler") != "jsonhandler")
    throw source.failure("handler",
                         "Rollway cannot run a Java handler; it reads Flume's JSON, JSON lines and lines");
  source.tuning({"QueuedThreadPool", "HttpConfiguration", "ServerConnector"});
  return component("http", {{"listen", listen_of(source)}, {"format", "flume"}, {"tls", import_tls(source)}});
}

// The steps that give a syslog event the headers and the body that it would have in Flume.
Steps syslog_steps(const Settings& source) {
  const std::string kept = lower(source.text("keepFields", "none"));
  const bool keeps_all = is_among(kept, {"all", "true"}) || words_of(kept).size() == 4;
  if (!keeps_all && !is_among(kept, {"none", "false"}))
    source.error_at("keepFields", "the body can keep all of the header or none; it is imported as none");
  const Json headers = Json::object({{"syslog.facility", "Facility"},
                                     {"syslog.severity", "Severity"},
                                     {"syslog.priority", "priority"},
                                     {"syslog.host", "host"}});
  return {component("rename", {{"fields", headers}}),
          component("parse_time",
                    {{"field", "@timestamp"}, {"target", "timestamp"}, {"output_format", "unix_ms"}}),
          remove_fields({"syslog", "@timestamp"}),
          only_if(!keeps_all, component("search_replace", {{"regex", kSyslogHeader}}))};
}

std::vector<ImportedSource> import_syslog(const Settings& source, const std::string& type) {
  const Steps steps = syslog_steps(source);
  source.tuning({"batchSize", "readBufferBytes", "readBufferSize", "numProcessors"});
  source.unsupported({"clientHostnameHeader"}, "Rollway looks up no names; clientIPHeader gives the address");
  source.only("charset.default", "UTF-8", kNoConversion);
  const std::string key = type.starts_with("multiport") ? "ports" : "port";
  const Strings ports = words_of(source.require(key));
  const Json port_field = optional_header(source, "portHeader");
  Json options = component("syslog", {{"listen", ""},
                                      {"transport", contains(type, "udp") ? "udp" : "tcp"},
                                      {"keep_header", true},
                                      {"max_size", raised_limit(source, "eventSize", 64 * kKiB)},
                                      {"peer_field", optional_header(source, "clientIPHeader")},
                                      {"tls", import_tls(source)}});
  std::vector<ImportedSource> sources;
  for (const std::string& port : ports) {
    options.set("listen", address_of(source.text("host", "0.0.0.0"), port_of(source, key, port)));
    sources.push_back({options, steps, ports.size() > 1 ? "-" + port : ""});
    if (!port_field.is_null()) sources.back().steps += assignment("static", port_field.text(), port);
  }
  return sources;
}

Json import_kafka(const Settings& source) {
  Strings topics = words_of(source.text("kafka.topics", source.text("topic", "")), ", ");
  if (!source.text("kafka.topics.regex", "").empty())
    topics = {source.translated("kafka.topics.regex", translate_topic_regex)};
  Json headers;
  for (const Setting& entry : source.take_below("header")) headers.set(entry.value.text(), header(entry.key));
  const std::string topic_field = header(source.text("topicHeader", "topic"));
  Json options =
      component("kafka", {{"brokers", brokers_of(source.require("kafka.bootstrap.servers"))},
                          {"topics", topics},
                          {"group", source.text("kafka.consumer.group.id", source.text("groupId", "flume"))},
                          {"codec", source.flag("useFlumeEventFormat", false) ? "flume" : "raw"},
                          {"topic_field", only_if(source.flag("setTopicHeader", true), topic_field)},
                          {"partition_field", "partition"},
                          {"offset_field", "offset"},
                          {"timestamp_field", "timestamp"},
                          {"key_field", "key"},
                          {"headers", headers}});
  JavaKafkaClient(source.below("kafka.consumer"), '.').import_consumer(options);
  source.tuning({"batchSize", "batchDurationMillis", "backoffSleepIncrement", "maxBackoffSleep",
                 "migrateZookeeperOffsets"});
  return options;
}

}  // namespace

std::vector<ImportedSource> import_source(const Settings& source) {
  std::string type = type_of(source);
  if (type.ends_with("source")) type.erase(type.rfind("source"));
  if (type == "taildir") return import_taildir(source);
  if (is_among(type, {"syslogtcp", "syslogudp", "multiport_syslogtcp", "multiportsyslogtcp"}))
    return import_syslog(source, type);
  if (type == "exec") return {{.options = import_exec(source)}};
  if (type == "spooldir" || type == "spooldirectory") return {{.options = import_spooldir(source)}};
  if (type == "netcat") return {{.options = import_netcat(source)}};
  if (type == "avro") return {{.options = import_avro(source)}};
  if (type == "http") return {{.options = import_http(source)}};
  if (type == "kafka") return {{.options = import_kafka(source)}};
  throw source.failure("type", "Rollway has no " + quote(source.require("type")) + " source");
}

}  // namespace rollway::importers::flume

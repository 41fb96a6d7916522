#include "controller/importers/common/kafka_client.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topic_regex.h"
#include "controller/importers/flume/agent.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers::flume {
namespace {

// What stands before the part of a syslog message that Flume keeps as the body.
constexpr const char* kSyslogHeader = R"(^<\d+>(?:1 \S+ \S+ |\w{3} +\d+ \d\d:\d\d:\d\d \S+ )?)";

Json optional_header(const Settings& source, std::string_view key) {
  const Json name = source.text(key);
  return name.is_null() ? name : Json(header(name.text()));
}

Json listener_tls(const Settings& source) {
  const Settings::Keys of_stores{"keystore", "keystore-password", "keystore-type", "keystorePassword"};
  const bool is_on = source.flag("ssl", source.flag("enableSSL", false));
  if (!is_on) {
    source.note(of_stores, "ssl is off");
    return {};
  }
  Json tls;
  import_key_store(source, "keystore", tls);
  if (tls.is_null())
    throw source.failure("ssl", R"(its key is the JVM's own; name that store in "keystore")");
  source.note(of_stores, "PEM files need none");
  source.note({"exclude-protocols", "excludeProtocols"}, "Rollway speaks TLS 1.2 and later");
  source.unsupported({"include-protocols", "include-cipher-suites", "exclude-cipher-suites"},
                     "Rollway takes its protocols and ciphers from OpenSSL's configuration");
  return tls;
}

std::string port_of(const Settings& source, std::string_view key, const std::string& port) {
  if (port.find_first_not_of("0123456789") == std::string::npos || port.starts_with("${env:")) return port;
  throw source.failure(key, fmt::format("{} is not a port; write digits, or ${{env:NAME}}", quote(port)));
}

std::string listen_of(const Settings& source) {
  return address_of(source.text("bind", "0.0.0.0"), port_of(source, "port", source.require("port")));
}

// Rollway's own limits are far above Flume's defaults, so only a higher one is worth writing.
Json raised_limit(const Settings& source, std::string_view key, int64_t own_limit) {
  const std::optional<int64_t> limit = source.integer(key);
  if (limit && *limit <= own_limit)
    source.note_at(key, "Rollway takes lines of up to " + format_size(own_limit));
  return limit > own_limit ? size_of(limit) : Json();
}

Json import_exec(const Settings& source) {
  const std::string command = source.require("command");
  std::vector<std::string> words = words_of(source.text("shell", ""));
  if (words.empty()) {
    words = words_of(command);
  } else {
    if (is_among(join(words, " "), {"/bin/sh -c", "sh -c"})) words.clear();
    words.push_back(command);
  }
  source.note_at("command", command.starts_with("tail ")
                                ? "the node needs --allow-exec; a tail source would not, and could resume"
                                : "the node needs --allow-exec");
  source.tuning({"batchSize", "batchTimeout"});
  const bool restarts = source.flag("restart", false);
  const Json backoff = duration_of(source.integer("restartThrottle").value_or(10'000));
  return component("exec", {{"command", one_or_list(words)},
                            {"restart", restarts ? "always" : "never"},
                            {"backoff", restarts ? backoff : Json()},
                            {"stderr", source.flag("logStdErr", false) ? "log" : "discard"},
                            {"encoding", encoding_of(source.text("charset", ""))}});
}

Json name_regex(const Settings& source, std::string_view key, std::string_view fallback) {
  if (source.text(key, fallback) == fallback) return {};
  return source.translated(
      key, [](const std::string& regex) { return anchored(translate_regex_part(regex, Dialect::kJava)); });
}

Json import_deserializer(const Settings& source) {
  const std::string type = type_of(source, "deserializer", "line");
  if (is_among(type, {"line", "linedeserializer"})) return {};
  if (!is_among(type, {"avro", "avroeventdeserializer"})) {
    throw source.failure("deserializer", "Rollway cannot run a Java deserializer; write it as a plugin");
  }
  return component("avro", {{"schema", lower(source.text("deserializer.schemaType", "hash"))}});
}

Json import_spooldir(const Settings& source) {
  const auto field_if = [&source](const std::string& key, const char* fallback) {
    const std::string name = header(source.text(key + "Key", fallback));
    return source.flag(key, false) ? Json(name) : Json();
  };
  const bool deletes = lower(source.text("deletePolicy", "never")) == "immediate";
  const bool tracks = lower(source.text("trackingPolicy", "rename")) == "tracker_dir";
  if (tracks && !deletes) {
    source.error_at("trackingPolicy",
                    "Rollway cannot tell which files Flume has read; move those away first");
  }
  source.note({"trackerDir"}, "Rollway keeps its place in --data-dir");
  source.note({"decodeErrorPolicy"}, "Rollway never stops at bytes that are not valid");
  source.tuning({"pollDelay", "batchSize", "maxBackoff", "bufferMaxLines", "bufferMaxLineLength"});
  source.only("deserializer.outputCharset", "UTF-8", "Rollway converts only to UTF-8");
  return component("spooldir",
                   {{"directory", source.require("spoolDir")},
                    {"recursive", source.flag("recursiveDirectorySearch", false)},
                    {"include_regex", name_regex(source, "includePattern", "^.*$")},
                    {"exclude_regex", name_regex(source, "ignorePattern", "^$")},
                    {"order", lower(source.text("consumeOrder", "oldest"))},
                    {"on_complete", deletes  ? "delete"
                                    : tracks ? "keep"
                                             : "rename"},
                    {"suffix", source.text("fileSuffix")},
                    {"path_field", field_if("fileHeader", "file")},
                    {"name_field", field_if("basenameHeader", "basename")},
                    {"encoding", encoding_of(source.text("inputCharset", ""))},
                    {"max_record", raised_limit(source, "deserializer.maxLineLength", 512 * kKiB)},
                    {"deserializer", import_deserializer(source)}});
}

Json import_netcat(const Settings& source) {
  if (!encoding_of(source.text("encoding", "")).is_null())
    source.error_at("encoding", "Rollway takes the bytes as they are");
  return component("netcat", {{"listen", listen_of(source)},
                              {"acknowledge", source.flag("ack-every-event", true)},
                              {"max_size", raised_limit(source, "max-line-length", 512 * kKiB)}});
}

Json import_avro(const Settings& source) {
  source.tuning({"threads"});
  // Rollway recognises deflate by itself.
  import_compression(source);
  if (source.flag("ipFilter", false)) {
    source.unsupported({"ipFilterRules"},
                       "Rollway admits every address; use a firewall, or client certificates");
  }
  source.note({"ipFilterRules"}, "ipFilter is off");
  return component("avro", {{"listen", listen_of(source)}, {"tls", listener_tls(source)}});
}

Json import_http(const Settings& source) {
  if (type_of(source, "handler", "jsonhandler") != "jsonhandler") {
    throw source.failure("handler",
                         "Rollway cannot run a Java handler; it reads Flume's JSON, JSON lines and lines");
  }
  source.tuning({"QueuedThreadPool", "HttpConfiguration", "ServerConnector"});
  return component("http",
                   {{"listen", listen_of(source)}, {"format", "flume"}, {"tls", listener_tls(source)}});
}

std::vector<ImportedSource> import_syslog(const Settings& source, const std::string& type) {
  const std::string kept = lower(source.text("keepFields", "none"));
  const bool keeps_all = is_among(kept, {"all", "true"}) || words_of(kept).size() == 4;
  if (!keeps_all && !is_among(kept, {"none", "false"})) {
    source.error_at("keepFields", "the body can keep all of the header or none; it is imported as none");
  }
  source.tuning({"batchSize", "readBufferBytes", "readBufferSize", "numProcessors"});
  source.unsupported({"clientHostnameHeader"}, "Rollway looks up no names; clientIPHeader gives the address");
  source.only("charset.default", "UTF-8", "Rollway takes the bytes as they are");
  Steps steps{component("rename", {{"fields", Json::object({{"syslog.facility", "Facility"},
                                                            {"syslog.severity", "Severity"},
                                                            {"syslog.priority", "priority"},
                                                            {"syslog.host", "host"}})}}),
              component("parse_time",
                        {{"field", "@timestamp"}, {"target", "timestamp"}, {"output_format", "unix_ms"}}),
              component("remove_fields", {{"fields", std::vector<std::string>{"syslog", "@timestamp"}}})};
  if (!keeps_all) steps.push_back(component("search_replace", {{"regex", kSyslogHeader}}));

  const std::string key = type.starts_with("multiport") ? "ports" : "port";
  const std::vector<std::string> ports = words_of(source.require(key));
  const Json port_field = optional_header(source, "portHeader");
  Json options = component("syslog", {{"listen", ""},
                                      {"transport", type.find("udp") == std::string::npos ? "tcp" : "udp"},
                                      {"keep_header", true},
                                      {"max_size", raised_limit(source, "eventSize", 64 * kKiB)},
                                      {"peer_field", optional_header(source, "clientIPHeader")},
                                      {"tls", listener_tls(source)}});
  std::vector<ImportedSource> sources;
  for (const std::string& port : ports) {
    options.set("listen", address_of(source.text("host", "0.0.0.0"), port_of(source, key, port)));
    sources.push_back({ports.size() > 1 ? "-" + port : "", options, steps});
    if (!port_field.is_null()) sources.back().steps.push_back(assignment("static", port_field.text(), port));
  }
  return sources;
}

Json import_kafka(const Settings& source) {
  const Json pattern = source.text("kafka.topics.regex", "").empty()
                           ? Json()
                           : Json(source.translated("kafka.topics.regex", translate_topic_regex));
  const std::vector<std::string> topics =
      words_of(source.text("kafka.topics", source.text("topic", "")), ", ");
  Json headers;
  for (const Setting& entry : source.take_below("header")) headers.set(entry.value.text(), header(entry.key));
  const std::string topic_field = header(source.text("topicHeader", "topic"));
  Json options =
      component("kafka", {{"brokers", brokers_of(source.require("kafka.bootstrap.servers"))},
                          {"topics", pattern.is_null() ? topics : std::vector{pattern.text()}},
                          {"group", source.text("kafka.consumer.group.id", source.text("groupId", "flume"))},
                          {"codec", source.flag("useFlumeEventFormat", false) ? "flume" : "raw"},
                          {"topic_field", source.flag("setTopicHeader", true) ? Json(topic_field) : Json()},
                          {"partition_field", "partition"},
                          {"offset_field", "offset"},
                          {"timestamp_field", "timestamp"},
                          {"key_field", "key"},
                          {"headers", headers}});
  import_kafka_consumer(source.below("kafka.consumer"), '.', options);
  source.tuning({"batchSize", "batchDurationMillis", "backoffSleepIncrement", "maxBackoffSleep",
                 "migrateZookeeperOffsets"});
  return options;
}

}  // namespace

std::vector<ImportedSource> import_source(const Settings& source) {
  std::string type = type_of(source);
  if (type.ends_with("source")) type.resize(type.size() - 6);
  if (type == "taildir") return import_taildir(source);
  if (is_among(type, {"syslogtcp", "syslogudp", "multiport_syslogtcp", "multiportsyslogtcp"})) {
    return import_syslog(source, type);
  }
  if (type == "exec") return {{"", import_exec(source)}};
  if (type == "spooldir" || type == "spooldirectory") return {{"", import_spooldir(source)}};
  if (type == "netcat") return {{"", import_netcat(source)}};
  if (type == "avro") return {{"", import_avro(source)}};
  if (type == "http") return {{"", import_http(source)}};
  if (type == "kafka") return {{"", import_kafka(source)}};
  throw source.failure("type", fmt::format("Rollway has no {} source", quote(source.require("type"))));
}

}  // namespace rollway::importers::flume

// Inputs and outputs.

#include <algorithm>

#include "controller/importers/common/kafka_client.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

std::pair<std::string, Settings> codec_of(const Settings& plugin, std::string_view fallback) {
  const Setting* codec = plugin.take("codec");
  const Json value = codec != nullptr ? codec->value : Json(fallback);
  const Statement statement{plugin.line("codec"), value.is_object() ? value["plugin"].text() : value.text(),
                            value["settings"]};
  const Settings settings = settings_of(statement, plugin.report());
  settings.only("charset", "UTF-8", "Rollway takes the bytes as they are");
  return {statement.plugin, settings};
}

Json import_beats_tls(const Settings& input) {
  const bool is_on = input.flag("ssl_enabled", input.flag("ssl", false));
  const Settings::Keys keys{"ssl_certificate", "ssl_key", "ssl_certificate_authorities", "ssl_verify_mode",
                            "ssl_client_authentication"};
  if (!is_on) {
    input.note(keys, "ssl is off");
    return {};
  }
  const std::vector<std::string> authorities = input.texts("ssl_certificate_authorities");
  if (authorities.size() > 1)
    input.error_at("ssl_certificate_authorities", "only the first is imported; join them in one file");
  const std::string key = input.has("ssl_verify_mode") ? "ssl_verify_mode" : "ssl_client_authentication";
  const std::string mode = input.text(key, authorities.empty() ? "none" : "required");
  if (mode == "peer" || mode == "optional")
    input.error_at(key, "Rollway admits only clients that show a certificate");
  input.unsupported({"ssl_key_passphrase"},
                    "Rollway reads only keys without one; remove it with openssl pkey");
  input.note({"ssl_supported_protocols", "tls_min_version", "tls_max_version"},
             "Rollway speaks TLS 1.2 and later");
  return Json::object({{"ca", mode == "none" || authorities.empty() ? Json() : Json(authorities[0])},
                       {"cert", input.require("ssl_certificate")},
                       {"key", input.require("ssl_key")}});
}

// What the beats input itself adds to each event.
void enrich(const Settings& input, const std::string& codec, const Steps& filters, Json& source,
            Steps& steps) {
  const std::vector<std::string> chosen = input.texts("enrich");
  const auto wants = [&chosen](const char* what) {
    return chosen.empty() || chosen[0] == "all" || std::ranges::find(chosen, what) != chosen.end();
  };
  const bool has_ecs = input.text("ecs_compatibility", "disabled") != "disabled";
  if (!is_discarded("@version", filters)) steps.push_back(assignment("static", "@version", "1"));
  if (!is_discarded("@timestamp", filters)) {
    // A time that is missing or malformed becomes the time of receipt.
    steps.push_back(component("parse_time", {{"field", "@timestamp"}, {"error_field", kFailed}}));
    append(steps, branch(any_of({test(kFailed, "exists", true), test("@timestamp", "exists", false)}),
                         {component("timestamp"), remove_fields({kFailed})}));
  }
  if (input.flag("include_codec_tag", wants("codec_metadata")) && !is_discarded("tags", filters)) {
    const auto tag = [](const std::string& name) { return Steps{component("tags", {{"add", name}})}; };
    append(steps, branch(test("message", "exists", true), tag("beats_input_codec_" + codec + "_applied"),
                         tag("beats_input_raw_event")));
  }
  if (has_ecs && wants("codec_metadata") && !is_discarded("event.original", filters)) {
    steps.push_back(assignment("copy", "message", "event.original"));
  }
  const char* peer = has_ecs ? "@metadata.input.beats.host.ip" : "@metadata.ip_address";
  if (wants("source_metadata") && list_of(filters).dump().find(peer) != std::string::npos)
    source.set("peer_field", peer);
}

// "json" or "raw".
std::string import_codec(const Settings& output, std::string_view fallback, std::string& body) {
  const auto [name, codec] = codec_of(output, fallback);
  if (name == "rubydebug") output.note_at("codec", "Rollway prints JSON in place of rubydebug");
  const bool is_text = name == "plain" || name == "line";
  if (is_text) {
    const std::string format =
        codec.has("format") ? codec.translated("format", template_of) : "%{@timestamp} %{host:} %{message}";
    if (format != "%{message}") body = format;
  } else if (!is_among(name, {"json", "json_lines", "rubydebug"})) {
    throw output.failure(
        "codec",
        fmt::format("the codecs json, json_lines, plain and line are imported, not {}", quote(name)));
  }
  codec.report_unread();
  return is_text ? "raw" : "json";
}

Json import_kafka(const Settings& output, std::string& body) {
  Json headers;
  output.in_key("message_headers", [&] {
    for (const auto& [name, value] : pairs_at(output, "message_headers"))
      headers.set(name, template_of(value.text()));
  });
  Json options = component(
      "kafka",
      {{"brokers", brokers_of(output.text("bootstrap_servers", "localhost:9092"))},
       {"topic", output.translated("topic_id", template_of)},
       {"key", output.has("message_key") ? Json(output.translated("message_key", template_of)) : Json()},
       {"headers", headers},
       {"codec", import_codec(output, "plain", body)}});
  import_kafka_producer(output, '_', options);
  output.note({"partitioner"}, "Rollway partitions by key, and spreads records that have none");
  output.note({"jaas_path"}, "Rollway reads no JAAS file");
  return options;
}

}  // namespace

Json import_input(const std::string& name, const Settings& input, const Steps& filters, Steps& steps) {
  if (name != "beats" && name != "elastic_agent") throw Error("of inputs, only beats is imported");
  const auto [codec_name, codec] = codec_of(input, "plain");
  if (codec_name != "plain" && codec_name != "json")
    throw input.failure("codec", "the codecs plain and json are imported");
  codec.report_unread();
  Json source = component("lumberjack",
                          {{"listen", address_of(input.text("host", "0.0.0.0"), input.require("port"))},
                           {"tls", import_beats_tls(input)},
                           {"idle_timeout", duration_of(input.integer("client_inactivity_timeout"), 1000)}});
  if (codec_name == "json") {
    // The fields that the beat sent win over the document's.
    const Json unnest =
        component("unnest", {{"field", kDocument}, {"merge", false}, {"preserve_existing", true}});
    Steps on_failure =
        branch(test("message", "exists", true), {component("tags", {{"add", "_jsonparsefailure"}})});
    on_failure.push_back(remove_fields({kFailed, kDocument}));
    steps.push_back(parse_document("@body", kFailed));
    append(steps, branch(has_type(kDocument, {"object"}), {remove_fields({"message"}), unnest}, on_failure));
  }
  enrich(input, codec_name, filters, source, steps);
  if (const Json type = input.text("type"); !type.is_null()) {
    steps.push_back(assignment("static", "type", type));
    steps.back().set("preserve_existing", true);
  }
  append(steps, import_decorations(input));
  if (const std::vector<std::string> tags = input.texts("tags"); !tags.empty())
    steps.push_back(component("tags", {{"add", tags}}));
  input.tuning({"executor_threads", "event_loop_threads", "ssl_handshake_timeout"});
  return source;
}

Json import_output(const std::string& name, const Settings& output, std::string& body) {
  output.tuning({"workers"});
  if (name == "kafka") return import_kafka(output, body);
  if (name == "stdout") return component("console", {{"codec", import_codec(output, "rubydebug", body)}});
  if (name == "null") return component("null");
  if (name != "file") throw Error("the outputs kafka, file, stdout and null are imported");
  output.tuning({"flush_interval", "stale_cleanup_interval", "create_if_deleted"});
  return component("file", {{"path", output.translated("path", template_of)},
                            {"codec", import_codec(output, "json_lines", body)}});
}

}  // namespace rollway::importers::logstash

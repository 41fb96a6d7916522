#include "controller/importers/common/tls.h"
#include "controller/importers/logstash/translators.h"

namespace rollway::importers::logstash {
namespace {

Json import_tls(const Settings& input) {
  if (!input.flag("ssl_enabled", input.flag("ssl", false))) {
    input.note({"ssl_certificate", "ssl_key", "ssl_certificate_authorities", "ssl_verify_mode",
                "ssl_client_authentication"},
               kTlsIsOff);
    return {};
  }
  const Json authority = import_authority(input, "ssl_certificate_authorities");
  const std::string key = input.has("ssl_verify_mode") ? "ssl_verify_mode" : "ssl_client_authentication";
  const std::string mode = input.text(key, "required");
  if (mode == "peer" || mode == "optional")
    input.error_at(key, "Rollway accepts only clients that show a certificate");
  input.unsupported({"ssl_key_passphrase"}, kNoPassphrase);
  input.note({"ssl_supported_protocols", "tls_min_version", "tls_max_version"}, kTlsVersions);
  return Json::object({{"ca", only_if(mode != "none", authority)},
                       {"cert", input.require("ssl_certificate")},
                       {"key", input.require("ssl_key")}});
}

Steps json_codec_steps() {
  // The fields that the beat sent win over the document's.
  const Json unnest = preserving(component("unnest", {{"field", kDocument}, {"merge", false}}));
  const Steps on_failure{branch(exists("message"), add_tags("_jsonparsefailure")),
                         remove_fields({kFailed, kDocument})};
  return {parse_document("@body", kFailed),
          branch(has_type(kDocument, {"object"}), {remove_fields({"message"}), unnest}, on_failure)};
}

// What the beats input itself adds to each event. The sender's address is an option of `source`.
Steps enrichment_steps(const Settings& input, const std::string& codec, const Steps& later, Json& source) {
  const Strings chosen = input.texts("enrich");
  const auto wants = [&](auto what) {
    return chosen.empty() || chosen[0] == "all" || is_among(what, chosen);
  };
  const bool has_ecs = input.text("ecs_compatibility", "disabled") != "disabled";
  Steps steps;
  if (!is_discarded("@version", later)) steps += assignment("static", "@version", "1");
  if (!is_discarded("@timestamp", later)) {
    // A time that is missing or malformed becomes the time of receipt.
    steps += component("parse_time", {{"field", "@timestamp"}, {"error_field", kFailed}});
    steps += branch(any_of({exists(kFailed), missing("@timestamp")}),
                    {component("timestamp"), remove_fields({kFailed})});
  }
  if (input.flag("include_codec_tag", wants("codec_metadata")) && !is_discarded("tags", later)) {
    steps += branch(exists("message"), add_tags("beats_input_codec_" + codec + "_applied"),
                    add_tags("beats_input_raw_event"));
  }
  if (has_ecs && wants("codec_metadata") && !is_discarded("event.original", later))
    steps += assignment("copy", "message", "event.original");
  const char* peer = has_ecs ? "@metadata.input.beats.host.ip" : "@metadata.ip_address";
  if (wants("source_metadata") && mentions(later, peer)) source.set("peer_field", peer);
  return steps;
}

}  // namespace

Json import_input(const std::string& name, const Settings& input, const Steps& later, Steps& steps) {
  if (name != "beats" && name != "elastic_agent") throw Error("only the beats input is imported");
  const auto [codec, codec_settings] = codec_of(input, "plain");
  if (codec != "plain" && codec != "json") throw input.failure("codec", "only plain and json are imported");
  codec_settings.report_unread();
  Json source = component("lumberjack",
                          {{"listen", address_of(input.text("host", "0.0.0.0"), input.require("port"))},
                           {"tls", import_tls(input)},
                           {"idle_timeout", duration_of(input.integer("client_inactivity_timeout"), 1000)}});
  if (codec == "json") steps += json_codec_steps();
  steps += enrichment_steps(input, codec, later, source);
  if (const Json type = input.text("type"); !type.is_null())
    steps += preserving(assignment("static", "type", type));
  steps += {import_common_options(input), add_tags(input.texts("tags"))};
  input.tuning({"executor_threads", "event_loop_threads", "ssl_handshake_timeout"});
  return source;
}

}  // namespace rollway::importers::logstash

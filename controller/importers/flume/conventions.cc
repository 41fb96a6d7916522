#include "controller/importers/common/regex.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/field_ref.h"

namespace rollway::importers::flume {

std::string type_of(const Settings& settings, std::string_view key, std::string_view fallback) {
  std::string type = lower(fallback.empty() ? settings.require(key) : settings.text(key, fallback));
  if (!type.starts_with("org.apache.flume.")) return type;
  const std::string name = type.substr(type.rfind('.') + 1);
  return name.substr(0, name.find('$'));
}

std::string java_regex(std::string_view pattern) { return translate_regex(pattern, Dialect::kJava); }

std::string java_name_regex(std::string_view pattern) {
  return anchored(translate_regex_part(pattern, Dialect::kJava));
}

void check_charset(const Settings& settings, std::string_view key) {
  if (!encoding_of(settings.text(key, "")).is_null())
    settings.error_at(key, R"(Rollway reads UTF-8; convert the text with the source's "encoding")");
}

std::string import_compression(const Settings& avro) {
  std::string compression = lower(avro.text("compression-type", "none"));
  if (compression == "deflate" && avro.flag("ssl", false))
    avro.note_at("compression-type",
                 "Flume 1.10 and later cannot use this with ssl; turn one off at both ends");
  return compression;
}

std::string header(std::string_view name) { return interceptors::escape_key(name); }

Json optional_header(const Settings& settings, std::string_view key) {
  const Json name = settings.text(key);
  return only_if(!name.is_null(), header(name.text()));
}

std::string header_to_read(const Settings& settings, std::string_view key, std::string_view fallback) {
  const std::string name = settings.text(key, fallback);
  if (name == "message") settings.error_at(key, R"(Rollway reads "message" as the body; use another header)");
  return header(name);
}

Json remove_headers(const Strings& names, Strings regexes) {
  if (names.empty() && regexes.empty()) return {};
  Json fields;
  for (const std::string& name : names) {
    // By name, "message" would be the body. A regex matches only fields.
    if (name == "message") {
      regexes.emplace_back("^message$");
    } else {
      fields.push(header(name));
    }
  }
  return component("remove_fields", {{"fields", fields}, {"regex", one_or_list(regexes)}});
}

Steps with_body_hidden(const Steps& steps) {
  return {assignment("rename", "@body", kHiddenBody), steps, assignment("rename", kHiddenBody, "@body")};
}

}  // namespace rollway::importers::flume

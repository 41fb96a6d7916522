#include "controller/importers/common/dates.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/agent.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/field_ref.h"
#include "shared/text/regex.h"

namespace rollway::importers::flume {
namespace {

std::string regex_of(const Settings& settings, std::string_view key) {
  return settings.translated(key,
                             [](const std::string& regex) { return translate_regex(regex, Dialect::kJava); });
}

// The parts of `text` between the matches of a regex.
std::vector<std::string> split_at(std::string_view text, const text::Regex& separator) {
  std::vector<std::string> parts;
  text::Matcher matcher;
  const char* start = text.data();
  for (auto found = matcher.first(separator, text); found == text::Regex::Result::kMatch;
       found = matcher.next()) {
    const std::string_view match = matcher.group(0);
    parts.emplace_back(start, match.data());
    start = match.data() + match.size();
  }
  parts.emplace_back(start, text.data() + text.size());
  std::erase(parts, "");
  return parts;
}

Steps import_remove_header(const Settings& settings) {
  const std::string separator =
      settings.text("fromListSeparator").is_null() ? R"(\s*,\s*)" : regex_of(settings, "fromListSeparator");
  std::vector<std::string> names = split_at(settings.text("fromList", ""), text::Regex(separator));
  if (const Json name = settings.text("withName"); !name.is_null()) names.insert(names.begin(), name.text());
  std::vector<std::string> regexes;
  if (!settings.text("matching").is_null()) {
    regexes.push_back(settings.translated("matching", [](const std::string& regex) {
      return anchored(translate_regex_part(regex, Dialect::kJava));
    }));
  }
  return names.empty() && regexes.empty() ? Steps() : Steps{remove_headers(names, regexes)};
}

Json import_search_replace(const Settings& settings) {
  if (!encoding_of(settings.text("charset", "")).is_null()) {
    settings.error_at("charset", R"(Rollway matches UTF-8; convert the text with the source's "encoding")");
  }
  const std::string regex = regex_of(settings, "searchPattern");
  Json step = component("search_replace", {{"regex", regex}});
  settings.in_key("replaceString", [&] {
    step.set("replacement", translate_replacement(settings.text("replaceString", ""), regex, Dialect::kJava));
  });
  return step;
}

Steps import_regex_filter(const Settings& settings) {
  const bool excludes = settings.flag("excludeEvents", false);
  if (settings.text("regex", ".*") == ".*") return excludes ? Steps{component("drop")} : Steps();
  return {component("regex_filter", {{"regex", regex_of(settings, "regex")}, {"exclude", excludes}})};
}

Steps import_regex_extractor(const Settings& settings) {
  const std::string regex = regex_of(settings, "regex");
  const size_t groups = text::Regex(regex).group_count();
  std::vector<std::string> fields;
  Json dates;
  for (const std::string& name : words_of(settings.require("serializers"))) {
    const Settings serializer = settings.below("serializers." + name);
    if (fields.size() == groups) {
      serializer.note({""}, "the regex has no group for this, so Flume does not use it either");
      continue;
    }
    fields.push_back(header(serializer.require("name")));
    const std::string type = type_of(serializer, "type", "default");
    if (type == "regexextractorinterceptormillisserializer") {
      dates.set(fields.back(), import_date_pattern(serializer, "pattern", serializer.require("pattern"),
                                                   DateLetters::kJoda));
    } else if (!is_among(type, {"default", "regexextractorinterceptorpassthroughserializer"})) {
      throw serializer.failure("type", "Rollway cannot run a Java serializer");
    }
  }
  if (fields.empty()) return {};
  return {component("regex_extractor", {{"regex", regex},
                                        {"fields", fields},
                                        {"dates", dates},
                                        {"zone", dates.is_null() ? Json() : Json("local")}})};
}

// The options of the interceptors that set one header.
Steps setting_one(Json step, const Settings& settings, bool preserves) {
  step.set("preserve_existing", settings.flag("preserveExisting", preserves));
  const bool is_message = step["field"].text() == "message" || step["fields"].has("message");
  return is_message && step["preserve_existing"].flag() ? with_body_hidden({step}) : Steps{step};
}

Steps import_interceptor(const Settings& settings) {
  std::string type = replace_all(type_of(settings), "_", "");
  if (type.ends_with("interceptor")) type.resize(type.size() - 11);
  const auto field = [&settings](std::string_view key, std::string_view fallback) {
    return header(settings.text(key, fallback));
  };
  if (type == "timestamp") {
    const Json step =
        component("timestamp", {{"field", field("headerName", "timestamp")}, {"output_format", "unix_ms"}});
    return setting_one(step, settings, false);
  }
  if (type == "host") {
    const Json step =
        component("host", {{"field", field("hostHeader", "host")}, {"use_ip", settings.flag("useIP", true)}});
    return setting_one(step, settings, false);
  }
  if (type == "static") {
    return setting_one(assignment("static", field("key", "key"), settings.text("value", "value")), settings,
                       true);
  }
  if (type == "uuid") {
    const Json step =
        component("uuid", {{"field", field("headerName", "id")}, {"prefix", settings.text("prefix")}});
    return setting_one(step, settings, true);
  }
  if (type == "removeheader") return import_remove_header(settings);
  if (type == "searchreplace" || type == "searchandreplace") return {import_search_replace(settings)};
  if (type == "regexfilter" || type == "regexfiltering") return import_regex_filter(settings);
  if (type == "regexextractor") return import_regex_extractor(settings);
  if (type == "morphline") return import_morphline(settings);
  throw settings.failure(
      "type", fmt::format("Rollway has no interceptor like {}; write it with those that it has, or "
                          "as a plugin",
                          quote(settings.require("type"))));
}

}  // namespace

std::string header(std::string_view name) { return interceptors::escape_key(name); }

std::string header_to_read(const Settings& settings, std::string_view key, std::string_view fallback) {
  const std::string name = settings.text(key, fallback);
  if (name == "message") settings.error_at(key, R"(Rollway reads "message" as the body; use another header)");
  return header(name);
}

Steps with_body_hidden(const Steps& steps) {
  Steps all{assignment("rename", "@body", kHiddenBody)};
  append(all, steps);
  all.push_back(assignment("rename", kHiddenBody, "@body"));
  return all;
}

Json remove_headers(const std::vector<std::string>& names, std::vector<std::string> regexes) {
  Json fields;
  for (const std::string& name : names) {
    if (name == "message") {
      regexes.emplace_back("^message$");
    } else {
      fields.push(header(name));
    }
  }
  return component("remove_fields", {{"fields", fields}, {"regex", one_or_list(regexes)}});
}

Steps import_interceptors(const Settings& source) {
  Steps steps;
  for (const std::string& name : words_of(source.text("interceptors", ""))) {
    const Settings settings = source.below("interceptors." + name);
    if (!settings.has("")) {
      source.error_at("interceptors",
                      fmt::format("the interceptor {} has no settings, and is left out", quote(name)));
      continue;
    }
    settings.try_import("interceptor",
                        [&] { append(steps, validated(import_interceptor(settings), settings.line())); });
  }
  source.note({"interceptors"},
              "the source's interceptors do not list this one, so Flume does not run it either");
  return steps;
}

}  // namespace rollway::importers::flume

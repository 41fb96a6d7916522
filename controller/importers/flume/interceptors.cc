#include "controller/importers/common/dates.h"
#include "controller/importers/common/regex.h"
#include "controller/importers/common/topology_builder.h"
#include "controller/importers/flume/translators.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers::flume {
namespace {

// The parts of `text` between the matches of a regex, without empty ones.
Strings split_at(std::string_view text, const text::Regex& separator) {
  Strings parts;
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
  const std::string separator = settings.in_key(
      "fromListSeparator", [&] { return java_regex(settings.text("fromListSeparator", R"(\s*,\s*)")); });
  Strings names = split_at(settings.text("fromList", ""), text::Regex(separator));
  if (const Json name = settings.text("withName"); !name.is_null()) names.insert(names.begin(), name.text());
  Strings regexes;
  if (!settings.text("matching").is_null()) regexes = {settings.translated("matching", java_name_regex)};
  return remove_headers(names, regexes);
}

Steps import_search_replace(const Settings& settings) {
  check_charset(settings, "charset");
  const std::string regex = settings.translated("searchPattern", java_regex);
  const std::string replacement = settings.in_key("replaceString", [&] {
    return translate_replacement(settings.text("replaceString", ""), regex, Dialect::kJava);
  });
  return component("search_replace", {{"regex", regex}, {"replacement", replacement}});
}

Steps import_regex_filter(const Settings& settings) {
  const bool exclude = settings.flag("excludeEvents", false);
  if (settings.text("regex", ".*") == ".*") return only_if(exclude, component("drop"));
  return component("regex_filter",
                   {{"regex", settings.translated("regex", java_regex)}, {"exclude", exclude}});
}

Steps import_regex_extractor(const Settings& settings) {
  const std::string regex = settings.translated("regex", java_regex);
  const size_t groups = text::Regex(regex).group_count();
  Strings fields;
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
      const std::string pattern = serializer.require("pattern");
      dates.set(fields.back(), import_date_pattern(serializer, "pattern", pattern, DateLetters::kJoda));
    } else if (!is_among(type, {"default", "regexextractorinterceptorpassthroughserializer"})) {
      throw serializer.failure("type", "Rollway cannot run a Java serializer");
    }
  }
  if (fields.empty()) return {};
  const Json zone = only_if(!dates.is_null(), "local");
  return component("regex_extractor",
                   {{"regex", regex}, {"fields", fields}, {"dates", dates}, {"zone", zone}});
}

// Completes a step that sets one header. `preserves` is the default of preserveExisting.
Steps set_header(const Settings& settings, bool preserves, Json step) {
  step.set("preserve_existing", settings.flag("preserveExisting", preserves));
  const bool is_message = step["field"].text() == "message" || step["fields"].has("message");
  return is_message && step["preserve_existing"].flag() ? with_body_hidden(step) : Steps(step);
}

Steps import_timestamp(const Settings& settings) {
  const std::string field = header(settings.text("headerName", "timestamp"));
  return set_header(settings, false,
                    component("timestamp", {{"field", field}, {"output_format", "unix_ms"}}));
}

Steps import_host(const Settings& settings) {
  const std::string field = header(settings.text("hostHeader", "host"));
  const bool use_ip = settings.flag("useIP", true);
  return set_header(settings, false, component("host", {{"field", field}, {"use_ip", use_ip}}));
}

Steps import_static(const Settings& settings) {
  const std::string field = header(settings.text("key", "key"));
  return set_header(settings, true, assignment("static", field, settings.text("value", "value")));
}

Steps import_uuid(const Settings& settings) {
  const std::string field = header(settings.text("headerName", "id"));
  return set_header(settings, true,
                    component("uuid", {{"field", field}, {"prefix", settings.text("prefix")}}));
}

Steps import_interceptor(const Settings& settings) {
  std::string type = replace_all(type_of(settings), "_", "");
  if (type.ends_with("interceptor")) type.erase(type.rfind("interceptor"));
  if (type == "timestamp") return import_timestamp(settings);
  if (type == "host") return import_host(settings);
  if (type == "static") return import_static(settings);
  if (type == "uuid") return import_uuid(settings);
  if (type == "removeheader") return import_remove_header(settings);
  if (type == "searchreplace" || type == "searchandreplace") return import_search_replace(settings);
  if (type == "regexfilter" || type == "regexfiltering") return import_regex_filter(settings);
  if (type == "regexextractor") return import_regex_extractor(settings);
  if (type == "morphline") return import_morphline(settings);
  throw settings.failure("type", "Rollway has no interceptor like " + quote(settings.require("type")) +
                                     "; use built-in ones, or write a plugin");
}

}  // namespace

Steps import_interceptors(const Settings& source) {
  Steps steps;
  for (const std::string& name : words_of(source.text("interceptors", ""))) {
    const Settings settings = source.below("interceptors." + name);
    if (settings.has("")) {
      steps += try_import_steps(settings, "interceptor", import_interceptor);
    } else {
      source.error_at("interceptors", "the interceptor " + quote(name) + " has no settings, and is left out");
    }
  }
  source.note({"interceptors"}, "the source does not list this interceptor, so Flume does not run it either");
  return steps;
}

}  // namespace rollway::importers::flume

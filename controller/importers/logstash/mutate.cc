#include <algorithm>

#include "controller/importers/common/regex.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

Steps set_field(const std::string& reference, const Json& value) {
  if (value.is_object() || (value.is_list() && contains(value.dump(), "%{")))
    throw Error("a field can be set only to a text, or to a list of constants");
  if (value.is_list()) return assignment("static", target_of(reference), value);
  if (!contains(value.text(), "%{")) return assignment("static", target_of(reference), value.text());
  return assignment("set", target_of(reference), template_of(value.text()));
}

Steps update_field(const std::string& reference, const Json& value) {
  return branch(exists(field_of(reference)), set_field(reference, value));
}

Steps convert_field(const std::string& reference, const Json& type) {
  return assignment("convert", field_of(reference), type);
}

Steps rename_field(const std::string& from, const Json& to) {
  return transfer("rename", field_of(from), field_of(to.text()));
}

Steps copy_field(const std::string& from, const Json& to) {
  return transfer("copy", field_of(from), field_of(to.text()));
}

// The field of a split or a join.
std::string list_field(const std::string& reference) {
  if (field_of(reference) == "message") throw Error("the message cannot be a list; copy it to another field");
  return field_of(reference);
}

Steps join_field(const std::string& reference, const Json& separator) {
  return component("join", {{"fields", list_field(reference)}, {"separator", separator.text()}});
}

// Ruby makes no empty items at the end, and takes one space to mean any run of white space.
Steps split_field(const std::string& reference, const Json& value) {
  const std::string field = list_field(reference);
  const std::string& separator = value.text();
  const auto replace = [&field](const std::string& regex, const char* replacement) {
    return branch(has_type(field, {"text"}), replace_matches(field, regex, replacement));
  };
  const Json split = component("split", {{"fields", field}, {"separator", separator}});
  if (separator == " ") return {replace(R"(\s+)", " "), replace(R"(^ | \z)", ""), split};
  // A variable's text is not known here, so it cannot be escaped.
  const std::string literal =
      contains(separator, "${") ? "\\Q" + separator + "\\E" : literal_regex(separator);
  return {replace(fmt::format(R"((?:{})++(*SKIP)\z)", literal), ""), split};
}

Steps each_pair(const Settings& filter, std::string_view key, const auto& translate) {
  Steps steps;
  for (const JsonMember& pair : pairs_at(filter, key))
    steps += filter.in_key(key, [&] { return translate(pair.key, pair.value); });
  return steps;
}

Strings fields_at(const Settings& filter, std::string_view key) {
  Strings fields = filter.texts(key);
  filter.in_key(key, [&] { std::ranges::transform(fields, fields.begin(), field_of); });
  return fields;
}

// An interceptor of this type for each field that `key` lists.
Steps each_text(const Settings& filter, std::string_view key, std::string_view type) {
  Steps steps;
  for (const std::string& field : fields_at(filter, key))
    steps += component(type, {{"fields", field}, {"when", has_type(field, {"text", "list"})}});
  return steps;
}

Steps import_gsub(const Strings& words) {
  if (words.size() % 3 != 0) throw Error("expected a field, a regex and a replacement for each");
  Steps steps;
  for (size_t i = 0; i < words.size(); i += 3) {
    if (contains(words[i + 1] + words[i + 2], "%{")) throw Error("a replacement cannot read other fields");
    const std::string regex = translate_regex(words[i + 1], Dialect::kRuby);
    steps += component("search_replace",
                       {{"field", field_of(words[i])},
                        {"when", has_type(field_of(words[i]), {"text", "list"})},
                        {"strings_only", true},
                        {"regex", regex},
                        {"replacement", translate_replacement(words[i + 2], regex, Dialect::kRuby)}});
  }
  return steps;
}

}  // namespace

Steps import_common_options(const Settings& filter) {
  Steps steps = each_pair(filter, "add_field", set_field);
  const Strings removed = fields_at(filter, "remove_field");
  if (!removed.empty()) steps += remove_fields(removed);
  for (const std::string action : {"add", "remove"}) {
    const Strings tags = filter.texts(action + "_tag");
    if (contains(join(tags, ""), "%{")) throw filter.failure(action + "_tag", "a tag must be a constant");
    if (!tags.empty()) steps += component("tags", {{action, tags}});
  }
  return steps;
}

// In Logstash's own order, whatever the file's is.
Steps import_mutate(const Settings& filter) {
  const Steps steps{each_pair(filter, "rename", rename_field),
                    each_pair(filter, "update", update_field),
                    each_pair(filter, "replace", set_field),
                    each_pair(filter, "convert", convert_field),
                    filter.in_key("gsub", [&] { return import_gsub(filter.texts("gsub")); }),
                    each_text(filter, "uppercase", "uppercase"),
                    each_text(filter, "lowercase", "lowercase"),
                    each_text(filter, "strip", "trim"),
                    each_pair(filter, "split", split_field),
                    each_pair(filter, "join", join_field),
                    each_pair(filter, "copy", copy_field)};
  filter.unsupported({"coerce", "capitalize", "merge"}, "Rollway has no equivalent, so this is left out");
  filter.note({"tag_on_failure"}, "a step that fails sets the field @error instead");
  return {steps, import_common_options(filter)};
}

}  // namespace rollway::importers::logstash

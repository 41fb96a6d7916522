#include "controller/importers/common/regex.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

Json assign(const std::string& reference, const Json& value) {
  if (value.is_object() || (value.is_list() && value.dump().find("%{") != std::string::npos)) {
    throw Error("a field can be set to a text, or to a list of constants");
  }
  if (value.is_list()) return assignment("static", target_of(reference), value);
  if (value.text().find("%{") == std::string::npos)
    return assignment("static", target_of(reference), value.text());
  return assignment("set", target_of(reference), template_of(value.text()));
}

std::vector<std::string> fields_at(const Settings& filter, std::string_view key) {
  std::vector<std::string> fields = filter.texts(key);
  for (std::string& field : fields) {
    if (field.find("%{") != std::string::npos)
      throw filter.failure(key, "the name of a field cannot come from the event");
    field = field_of(field);
  }
  return fields;
}

// Runs `translate` on each pair of an option, and collects its steps.
void each_pair(const Settings& filter, std::string_view key, Steps& steps,
               const std::function<Steps(const std::string&, const Json&)>& translate) {
  filter.in_key(key, [&] {
    for (const auto& [reference, value] : pairs_at(filter, key)) append(steps, translate(reference, value));
  });
}

Steps import_gsub(const Settings& filter) {
  const std::vector<std::string> words = filter.texts("gsub");
  if (words.size() % 3 != 0) throw Error("expected a field, a regex and a replacement for each");
  Steps steps;
  for (size_t i = 0; i < words.size(); i += 3) {
    if ((words[i + 1] + words[i + 2]).find("%{") != std::string::npos)
      throw Error("a replacement cannot read other fields");
    const std::string regex = translate_regex(words[i + 1], Dialect::kRuby);
    steps.push_back(component("search_replace",
                              {{"field", field_of(words[i])},
                               {"when", has_type(field_of(words[i]), {"text", "list"})},
                               {"strings_only", true},
                               {"regex", regex},
                               {"replacement", translate_replacement(words[i + 2], regex, Dialect::kRuby)}}));
  }
  return steps;
}

// Ruby makes no empty items at the end, and takes one space to mean any run of white space.
Steps before_ruby_split(const std::string& field, const std::string& separator) {
  const auto replacing = [&field](const std::string& regex, const char* replacement) {
    return component("search_replace", {{"field", field},
                                        {"regex", regex},
                                        {"replacement", replacement},
                                        {"when", has_type(field, {"text"})}});
  };
  if (separator == " ") return {replacing(R"(\s+)", " "), replacing(R"(^ | \z)", "")};
  // A variable's text is not known here, so it cannot be escaped.
  const std::string literal =
      separator.find("${") == std::string::npos ? literal_regex(separator) : R"(\Q)" + separator + R"(\E)";
  return {replacing(fmt::format(R"((?:{})++(*SKIP)\z)", literal), "")};
}

}  // namespace

Steps import_decorations(const Settings& filter) {
  Steps steps;
  each_pair(filter, "add_field", steps,
            [](const std::string& name, const Json& value) { return Steps{assign(name, value)}; });
  if (const std::vector<std::string> fields = fields_at(filter, "remove_field"); !fields.empty()) {
    steps.push_back(component("remove_fields", {{"fields", fields}}));
  }
  for (const char* action : {"add", "remove"}) {
    const std::string key = std::string(action) + "_tag";
    const std::vector<std::string> tags = filter.texts(key);
    if (join(tags, "").find("%{") != std::string::npos)
      throw filter.failure(key, "a tag cannot come from the event");
    if (!tags.empty()) steps.push_back(component("tags", {{action, tags}}));
  }
  return steps;
}

// In Logstash's own order, whatever the file's is.
Steps import_mutate(const Settings& filter) {
  Steps steps;
  const auto by = [](const char* type) {
    return [type](const std::string& from, const Json& to) {
      return transfer(type, field_of(from), field_of(to.text()));
    };
  };
  const auto with_separator = [](const char* type) {
    return [type](const std::string& name, const Json& separator) {
      if (field_of(name) == "message")
        throw Error("the message is text in Rollway; copy it to another field first");
      return Steps{component(type, {{"fields", field_of(name)}, {"separator", separator.text()}})};
    };
  };
  each_pair(filter, "rename", steps, by("rename"));
  each_pair(filter, "update", steps, [](const std::string& name, const Json& value) {
    return branch(test(field_of(name), "exists", true), {assign(name, value)});
  });
  each_pair(filter, "replace", steps,
            [](const std::string& name, const Json& value) { return Steps{assign(name, value)}; });
  each_pair(filter, "convert", steps, [](const std::string& name, const Json& type) {
    return Steps{assignment("convert", field_of(name), type)};
  });
  filter.in_key("gsub", [&] { append(steps, import_gsub(filter)); });
  for (const auto& [key, type] :
       {std::pair("uppercase", "uppercase"), {"lowercase", "lowercase"}, {"strip", "trim"}}) {
    for (const std::string& field : fields_at(filter, key))
      steps.push_back(component(type, {{"fields", field}, {"when", has_type(field, {"text", "list"})}}));
  }
  each_pair(filter, "split", steps, [&](const std::string& name, const Json& separator) {
    Steps split = before_ruby_split(field_of(name), separator.text());
    append(split, with_separator("split")(name, separator));
    return split;
  });
  each_pair(filter, "join", steps, with_separator("join"));
  each_pair(filter, "copy", steps, by("copy"));
  filter.unsupported({"coerce", "capitalize", "merge"},
                     "Rollway has no interceptor for this, and it is left out");
  filter.note({"tag_on_failure"}, "a step that fails says so in the field @error");
  append(steps, import_decorations(filter));
  return steps;
}

}  // namespace rollway::importers::logstash

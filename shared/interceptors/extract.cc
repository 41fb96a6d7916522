// The interceptors that turn a pattern's groups into fields.

#include <algorithm>
#include <set>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/registry.h"
#include "shared/interceptors/common/times.h"
#include "shared/interceptors/convert.h"
#include "shared/text/grok.h"

namespace rollway::interceptors {
namespace {

struct Capture {
  size_t group;
  FieldRef target;
  Conversion conversion = Conversion::kString;
  std::optional<text::TimeFormat> date;
};

struct Pattern {
  // As the user wrote it.
  std::string name;
  text::Regex regex;
  std::vector<Capture> captures;
  // Whether each capture makes a different field at the top level.
  bool is_flat = false;
};

bool are_flat(const std::vector<Capture>& captures) {
  std::set<std::string> keys;
  return std::all_of(captures.begin(), captures.end(), [&keys](const Capture& capture) {
    const std::vector<std::string>& path = capture.target.path().keys();
    return path.size() == 1 && keys.insert(path[0]).second;
  });
}

// Takes the captures of the first pattern that matches.
class Extractor : public Interceptor {
 public:
  struct Rules {
    bool must_match = false;
    bool keep_empty = true;
    text::Zone zone;
    // Set if a capture may be a date.
    std::optional<TimeOutput> output;
  };

  Extractor(const Json& options, std::vector<Pattern> patterns, Rules rules)
      : input_(FieldRef::or_body(options["field"])),
        keep_original_(options["keep_original"].flag()),
        patterns_(std::move(patterns)),
        rules_(std::move(rules)) {
    traits_.is_cacheable = input_.is_plain_field();
    for (Pattern& pattern : patterns_) {
      pattern.is_flat = are_flat(pattern.captures);
      for (const Capture& capture : pattern.captures) {
        if (capture.target.is_body()) traits_.is_cacheable = false;
      }
    }
  }

  Result apply(Event& event, Context& context) const override {
    const std::optional<std::string_view> text = input_.text(event);
    if (!text) return context.unmatched();
    for (const Pattern& pattern : patterns_) {
      const text::Regex::Result result = context.matcher().first(pattern.regex, *text);
      if (result == text::Regex::Result::kMatch) return take(pattern, event, context);
      if (result == text::Regex::Result::kLimit) return context.hit_limit(pattern.name);
    }
    return rules_.must_match ? context.fail("no pattern matches") : context.unmatched();
  }

 private:
  Result take(const Pattern& pattern, Event& event, Context& context) const {
    if (!keep_original_) input_.remove(event, context.arena);
    const text::Matcher& matcher = context.matcher();
    // Flat captures go straight into one copy of the fields, and need not be compared with each other.
    const std::span<const Member> old = event.fields.members();
    const size_t room = pattern.is_flat ? old.size() + pattern.captures.size() : 0;
    Member* const members = pattern.is_flat ? context.arena.allocate_array<Member>(room) : nullptr;
    Member* end = pattern.is_flat ? std::copy(old.begin(), old.end(), members) : nullptr;
    for (const Capture& capture : pattern.captures) {
      const std::string_view text = matcher.group(capture.group);
      if (text.data() == nullptr || (text.empty() && !rules_.keep_empty && !capture.target.is_body()))
        continue;
      Value value = Value::of_text(text);
      if (capture.date || capture.conversion != Conversion::kString) {
        const std::optional<Value> typed = typed_value(capture, value, context);
        if (!typed) return Result::kFail;
        value = *typed;
      }
      if (!pattern.is_flat || capture.target.is_body()) {
        capture.target.set(event, value, context.arena);
        continue;
      }
      const std::string_view key = capture.target.path().keys()[0];
      Member* place = std::ranges::find(members, members + old.size(), key, &Member::key);
      *(place != members + old.size() ? place : end++) = {key, value};
    }
    if (pattern.is_flat) {
      context.arena.shrink(reinterpret_cast<char*>(members + room), reinterpret_cast<char*>(end));
      event.fields = Value::of_object({members, end});
    }
    return Result::kPass;
  }

  std::optional<Value> typed_value(const Capture& capture, Value text, Context& context) const {
    if (!capture.date) return convert_scalar(text, capture.conversion, context);
    const std::optional<text::EpochTime> time =
        capture.date->parse_exact(text.text(), rules_.zone, context.batch.received);
    if (time) return rules_.output->write(*time, context.arena);
    context.fail("a date is not in its format");
    return std::nullopt;
  }

  FieldRef input_;
  bool keep_original_;
  std::vector<Pattern> patterns_;
  Rules rules_;
};

// By group number from 1; "" for a group that makes no field.
std::vector<std::string> fields_of(const Json& options, const text::Regex& regex) {
  if (options.has("fields")) return options["fields"].texts();
  std::vector<std::string> names = regex.group_names();
  names.erase(names.begin());
  return names;
}

std::unique_ptr<Interceptor> make_regex_extractor(const Json& options, BuildContext&) {
  Pattern pattern{options["regex"].text(), text::Regex(options["regex"].text()), {}};
  const std::vector<std::string> fields = fields_of(options, pattern.regex);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].empty()) continue;
    pattern.captures.push_back({i + 1, FieldRef(fields[i])});
    if (const Json& date = options["dates"][fields[i]]; date.is_text())
      pattern.captures.back().date.emplace(date.text());
  }
  return std::make_unique<Extractor>(
      options, std::vector{std::move(pattern)},
      Extractor::Rules{.zone = zone_of(options, "zone"), .output = TimeOutput(options)});
}

void check_regex_extractor(const Json& options, const topology::Findings& findings) {
  const text::Regex regex(options["regex"].text());
  std::vector<std::string> fields = fields_of(options, regex);
  if (fields.size() > regex.group_count()) {
    findings.error("fields",
                   fmt::format("there are {} fields, but the regex has {} group(s); put ( ) around each "
                               "part to extract",
                               fields.size(), regex.group_count()));
  }
  std::erase(fields, "");
  if (fields.empty()) findings.error("", R"(add "fields", or name the regex's groups, as in (?<level>\\w+))");
  if (!options.has("fields")) {
    for (const std::string& field : fields) findings.writes("regex", field);
  }
  for (const JsonMember& date : options["dates"].members()) {
    check_with(findings, "dates." + date.key, [&] {
      static_cast<void>(text::TimeFormat(date.value.text()));
      if (std::find(fields.begin(), fields.end(), date.key) == fields.end()) {
        throw Error("{} is not among the extracted fields; {}", quote(date.key), suggest(date.key, fields));
      }
    });
  }
  check_with(findings, "zone", [&] { static_cast<void>(text::Zone(options["zone"].text())); });
  TimeOutput::check(options, findings);
}

std::vector<Pattern> grok_patterns(const Json& options) {
  text::GrokLibrary own;
  for (const JsonMember& definition : options["patterns"].members())
    own[definition.key] = definition.value.text();
  std::vector<Pattern> patterns;
  for (const Json& written : options["pattern"].items()) {
    const text::Grok grok = text::Grok::compile(written.text(), own);
    patterns.push_back({written.text(), grok.regex, {}});
    for (const text::Grok::Capture& capture : grok.captures) {
      patterns.back().captures.push_back({capture.group, FieldRef(capture.field),
                                          conversion_named(capture.type.empty() ? "string" : capture.type)});
    }
  }
  return patterns;
}

std::unique_ptr<Interceptor> make_grok(const Json& options, BuildContext&) {
  return std::make_unique<Extractor>(
      options, grok_patterns(options),
      Extractor::Rules{.must_match = true, .keep_empty = options["keep_empty"].flag()});
}

void check_grok(const Json& options, const topology::Findings& findings) {
  check_with(findings, "pattern", [&] {
    for (const Pattern& pattern : grok_patterns(options)) {
      for (const Capture& capture : pattern.captures) findings.writes("pattern", capture.target.name());
    }
  });
}

}  // namespace

InterceptorType regex_extractor_interceptor() {
  return {"regex_extractor",
          "Makes fields of the groups in a regex's first match. An event without a match passes unmarked.",
          {
              topology::required("regex", topology::Type::regex(), "Looked for anywhere in the text."),
              {"fields", topology::Type::list(topology::Type::new_field()),
               "A name for each group, in order. Without it, named groups give their names."},
              {"dates", topology::Type::map(topology::Type::text()), Json::object(),
               "A time format for each field that holds a time, which is then written in `output_format`."},
              input_zone_option(),
              TimeOutput::format_option("unix_ms"),
              TimeOutput::zone_option(),
              input_option(),
              keep_original_option(),
          },
          make_regex_extractor,
          check_regex_extractor};
}

InterceptorType grok_interceptor() {
  return {"grok",
          "Makes fields with a pattern built from named parts, such as `%{IP:client} %{INT:status:int}`.",
          {
              topology::required("pattern", topology::Type::list(topology::Type::text()),
                                 "Tried in order, until one is found in the text."),
              {"patterns", topology::Type::map(topology::Type::text()), Json::object(),
               "Named parts of your own, beside or in place of the built-in ones."},
              {"keep_empty", topology::Type::flag(), false,
               "Whether a part that matches no text still makes a field."},
              input_option(),
              keep_original_option(),
          },
          make_grok,
          check_grok};
}

}  // namespace rollway::interceptors

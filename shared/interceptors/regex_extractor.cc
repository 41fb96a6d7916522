#include "shared/base/text.h"
#include "shared/interceptors/common/extractor.h"

namespace rollway::interceptors {
namespace {

struct RegexExtractorOptions : topology::Options {
  std::string regex = required("regex", Type::regex(), "Looked for anywhere in the text.");
  std::optional<std::vector<std::string>> fields =
      option("fields", Type::list(Type::new_field()),
             "A name for each group, in order. Without it, named groups give their names.");
  topology::Entries<std::string> dates =
      option("dates", Type::map(Type::text()), Json::object(),
             "A time format for each field that holds a time, which is then written in `output_format`.");
  std::string zone = input_zone_option(*this);
  TimeOutputOptions output{*this, "unix_ms"};
  FieldRef input = input_option(*this);
  bool keep_original = keep_original_option(*this);

  // The field for each group from the first on; "" for a group that makes none.
  std::vector<std::string> fields_of(const text::Regex& compiled) const {
    if (fields) return *fields;
    const std::vector<std::string> names = compiled.group_names();
    return {names.begin() + 1, names.end()};
  }

  void check(const topology::Findings& findings) const {
    const text::Regex compiled(regex);
    std::vector<std::string> names = fields_of(compiled);
    if (names.size() > compiled.group_count()) {
      findings.error("fields",
                     fmt::format("there are {} fields, but the regex has {} group(s); put ( ) around each "
                                 "part to extract",
                                 names.size(), compiled.group_count()));
    }
    std::erase(names, "");
    if (names.empty())
      findings.error("", R"(add "fields", or name the regex's groups, as in (?<level>\\w+))");
    if (!fields) {
      for (const std::string& name : names) findings.writes("regex", name);
    }
    for (const auto& date : dates) {
      findings.check("dates." + date.first, [&] {
        static_cast<void>(text::TimeFormat(date.second));
        if (std::ranges::count(names, date.first) > 0) return;
        throw Error("{} is not among the extracted fields; {}", quote(date.first),
                    suggest(date.first, names));
      });
    }
    check_valid<text::Zone>(findings, "zone", zone);
    output.check(findings);
  }

  Extractor::Rules rules() const {
    Extractor::Pattern pattern{regex, text::Regex(regex)};
    size_t group = 0;
    for (const std::string& name : fields_of(pattern.regex)) {
      ++group;
      if (name.empty()) continue;
      pattern.captures.push_back({group, FieldRef(name)});
      for (const auto& [field, format] : dates) {
        if (field == name) pattern.captures.back().date.emplace(format);
      }
    }
    Extractor::Rules rules{{std::move(pattern)}, input, keep_original};
    rules.zone = text::Zone(zone);
    rules.output.emplace(output);
    return rules;
  }
};

}  // namespace

constexpr InterceptorType regex_extractor_interceptor = declare<RegexExtractorOptions, Extractor>(
    "Makes fields of the groups in a regex's first match. An event without a match passes unmarked.");

}  // namespace rollway::interceptors

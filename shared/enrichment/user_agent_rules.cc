#include "shared/enrichment/user_agent_rules.h"

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/enrichment/yaml_records.h"

namespace rollway::enrichment {
namespace {

// The key that replaces a value, and the replacement of a rule without that key.
struct Replacement {
  std::string_view key;
  std::string_view fallback;
};
using Replacements = std::array<Replacement, 5>;

constexpr Replacements kBrowser = {{{"family_replacement", "$1"},
                                    {"v1_replacement", "$2"},
                                    {"v2_replacement", "$3"},
                                    {"v3_replacement", "$4"},
                                    {"v4_replacement", "$5"}}};
constexpr Replacements kSystem = {{{"os_replacement", "$1"},
                                   {"os_v1_replacement", "$2"},
                                   {"os_v2_replacement", "$3"},
                                   {"os_v3_replacement", "$4"},
                                   {"os_v4_replacement", "$5"}}};
constexpr Replacements kDevice = {
    {{"device_replacement", "$1"}, {"brand_replacement", ""}, {"model_replacement", "$1"}}};

text::Regex regex_of(const YamlRecord& record) {
  const std::string_view pattern = record.get("regex").value_or("");
  try {
    if (pattern.empty()) throw Error(R"(the rule has no "regex")");
    return {fmt::format("{}{}", record.get("regex_flag") == "i" ? "(?i)" : "", pattern), pattern};
  } catch (const Error& error) {
    throw Error("line {}: {}", record.line, error.what());
  }
}

std::string expand(std::string_view replacement, const text::Matcher& matcher, size_t group_count) {
  std::string result;
  for (size_t i = 0; i < replacement.size(); ++i) {
    const char next = i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    if (replacement[i] != '$' || next < '1' || next > '9') {
      result += replacement[i];
      continue;
    }
    if (const size_t group = next - '0'; group <= group_count) result += matcher.group(group);
    ++i;
  }
  return std::string(trim(result));
}

// The values after the name, up to the first that is missing.
std::string version_in(const std::array<std::string, 5>& values) {
  std::string version;
  for (size_t i = 1; i < values.size() && !values[i].empty(); ++i)
    version.append(i > 1 ? "." : "").append(values[i]);
  return version;
}

}  // namespace

[[gnu::cold]] UserAgentRules::UserAgentRules(std::string_view yaml) {
  const YamlLists lists = read_yaml_lists(yaml);
  const auto rules_in = [&lists](const std::string& name, const Replacements& replacements) {
    const auto list = lists.find(name);
    if (list == lists.end() || list->second.empty())
      throw Error("it has no rules under {}; name a whole regexes.yaml of uap-core", quote(name));
    std::vector<Rule> rules;
    for (const YamlRecord& record : list->second) {
      Rule& rule = rules.emplace_back(Rule{regex_of(record)});
      for (size_t i = 0; i < replacements.size(); ++i)
        rule.replacements[i] = record.get(replacements[i].key).value_or(replacements[i].fallback);
    }
    return rules;
  };
  browsers_ = rules_in("user_agent_parsers", kBrowser);
  systems_ = rules_in("os_parsers", kSystem);
  devices_ = rules_in("device_parsers", kDevice);
}

std::optional<UserAgentRules::Values> UserAgentRules::first_match(const std::vector<Rule>& rules,
                                                                  std::string_view header,
                                                                  text::Matcher& matcher) {
  Values values;
  for (const Rule& rule : rules) {
    const text::Regex::Result result = matcher.first(rule.regex, header);
    if (result == text::Regex::Result::kLimit) return std::nullopt;
    if (result == text::Regex::Result::kNoMatch) continue;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = expand(rule.replacements[i], matcher, rule.regex.group_count());
    break;
  }
  if (values[0].empty()) values[0] = "Other";
  return values;
}

std::optional<UserAgent> UserAgentRules::parse(std::string_view header) const {
  // The rules share a limit of their own. With the event's, the steps around this one would fare differently
  // when the result is cached.
  text::RegexUsage usage;
  text::Matcher matcher(&usage);
  const std::optional<Values> browser = first_match(browsers_, header, matcher);
  const std::optional<Values> system = browser ? first_match(systems_, header, matcher) : std::nullopt;
  const std::optional<Values> device = system ? first_match(devices_, header, matcher) : std::nullopt;
  if (!browser || !system || !device) return std::nullopt;
  return UserAgent{{(*browser)[0], version_in(*browser), (*system)[0], version_in(*system), (*device)[0],
                    (*device)[1], (*device)[2]}};
}

}  // namespace rollway::enrichment

#include "shared/text/grok.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::text {
namespace {

constexpr size_t kMaxExpansion = 128 * 1024;
constexpr size_t kMaxReferences = 10'000;
constexpr size_t kMaxDepth = 64;
// A generated group's name is this prefix and its index in the list of captures.
constexpr std::string_view kGroupPrefix = "_grok";

std::string with_dots(std::string_view field) {
  if (!field.starts_with('[') || !field.ends_with(']')) return std::string(field);
  return replace_all(replace_all(field.substr(1, field.size() - 2), ".", "\\."), "][", ".");
}

class Expansion {
 public:
  explicit Expansion(const GrokLibrary& own) : own_(own) {}

  void add(std::string_view pattern) {
    while (!pattern.empty()) {
      if (regex.size() > kMaxExpansion || references_ > kMaxReferences || open_.size() > kMaxDepth) {
        throw Error("the pattern is too large once its names are expanded; split it into several");
      }
      size_t size = pattern[0] == '\\' ? 2 : 1;
      if (pattern.starts_with("%{") && pattern.find_first_of("0123456789") != 2) {
        size = add_reference(pattern);
      } else if (const std::string_view field = field_of_group(pattern); !field.empty()) {
        open_group(field, "");
        size = field.size() + 4;
      } else {
        regex += pattern.substr(0, size);
      }
      pattern.remove_prefix(std::min(size, pattern.size()));
    }
  }

  std::string regex;
  std::vector<Grok::Capture> captures;

 private:
  // The name in a leading (?<name>, if it is one that PCRE2 does not allow.
  static std::string_view field_of_group(std::string_view pattern) {
    if (!pattern.starts_with("(?<") || pattern.starts_with("(?<=") || pattern.starts_with("(?<!")) return {};
    const size_t close = pattern.find('>');
    const std::string_view name = close != std::string_view::npos ? pattern.substr(3, close - 3) : "";
    return name.find_first_of(".[@-") != std::string_view::npos || name.size() > 32 ? name : "";
  }

  void open_group(std::string_view field, std::string_view type) {
    regex += fmt::format("(?<{}{}>", kGroupPrefix, captures.size());
    captures.push_back({0, with_dots(field), std::string(type)});
  }

  size_t add_reference(std::string_view pattern) {
    const size_t close = pattern.find('}');
    if (close == std::string_view::npos) throw Error("{} is not closed; add the }}", quote(pattern));
    std::vector<std::string> parts = split(pattern.substr(2, close - 2), ':');
    if (parts.size() > 3) {
      throw Error("{} has too many parts; write %{{NAME:field:type}}", quote(pattern.substr(0, close + 1)));
    }
    parts.resize(3);
    if (std::ranges::count(open_, parts[0]) > 0) {
      throw Error("the pattern {} refers to itself, through {}", quote(parts[0]), join(open_, ", "));
    }
    if (parts[1].empty()) {
      regex += "(?:";
    } else {
      open_group(parts[1], parts[2]);
    }
    ++references_;
    open_.push_back(parts[0]);
    add(definition(parts[0]));
    open_.pop_back();
    regex += ')';
    return close + 1;
  }

  const std::string& definition(const std::string& name) const {
    if (const auto found = own_.find(name); found != own_.end()) return found->second;
    if (const auto found = builtin_.find(name); found != builtin_.end()) return found->second;
    std::vector<std::string> names;
    for (const GrokLibrary* library : {&own_, &builtin_}) {
      for (const auto& entry : *library) names.push_back(entry.first);
    }
    const std::string likely = closest(name, names);
    throw Error(
        "there is no pattern {}; {}", quote(name),
        likely.empty() ? R"(define it in "patterns")" : fmt::format("did you mean {}?", quote(likely)));
  }

  const GrokLibrary& own_;
  const GrokLibrary& builtin_ = builtin_grok_patterns();
  std::vector<std::string> open_;  // the names being expanded, outermost first
  size_t references_ = 0;
};

}  // namespace

Grok Grok::compile(std::string_view pattern, const GrokLibrary& own) {
  Expansion expansion(own);
  // Alternatives may capture to the same name.
  expansion.regex = "(?J)";
  expansion.add(pattern);
  Grok grok{Regex(expansion.regex, pattern), {}};
  const std::vector<std::string> names = grok.regex.group_names();
  size_t made = 0;
  for (size_t group = 1; group < names.size(); ++group) {
    if (names[group].empty()) continue;
    while (names[group].starts_with(kGroupPrefix) && made < expansion.captures.size() &&
           names[group] != fmt::format("{}{}", kGroupPrefix, made)) {
      ++made;
    }
    const bool is_made = names[group].starts_with(kGroupPrefix) && made < expansion.captures.size();
    grok.captures.push_back(is_made ? expansion.captures[made] : Capture{0, names[group], ""});
    grok.captures.back().group = group;
  }
  return grok;
}

}  // namespace rollway::text

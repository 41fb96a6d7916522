// matches(), and the functions of cel-go's regex extension.

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/expression/function.h"

namespace rollway::expression {
namespace {

using namespace types;
using text::Regex;

// A search costs this much, beyond its text.
constexpr size_t kSearchCost = 8;

std::shared_ptr<const void> compile(std::span<const Datum> arguments) {
  return std::make_shared<Regex>(arguments[1].text());
}

std::shared_ptr<const void> compile_for_extraction(std::span<const Datum> arguments) {
  auto regex = std::make_shared<Regex>(arguments[1].text());
  if (regex->group_count() > 1)
    throw Error("this regex has more than one group; write the others as (?:...)");
  return regex;
}

constexpr Preparation kAnyRegex{compile, 0b10, "the pattern is not a valid regex"};
constexpr Preparation kRegexWithOneGroup{compile_for_extraction, 0b10,
                                         "the pattern is not a valid regex with at most one group"};

Datum matches(const Call& call) {
  const auto& regex = call.prepared_as<Regex>();
  call.evaluation.charge(kSearchCost);
  const Regex::Result result = call.evaluation.matcher().first(regex, call.text(0));
  return result == Regex::Result::kLimit ? Datum::regex_limit(regex.pattern())
                                         : Datum::of_bool(result == Regex::Result::kMatch);
}

Datum extract(const Call& call) {
  const Datum found = matches(call);
  if (!found.is_value()) return found;
  if (!found.flag()) return Datum::missing();
  const std::string_view part = call.evaluation.matcher().group(call.prepared_as<Regex>().group_count());
  return part.data() != nullptr ? Datum::of_string(part) : Datum::missing();
}

Datum extract_all(const Call& call) {
  const auto& regex = call.prepared_as<Regex>();
  text::Matcher& matcher = call.evaluation.matcher();
  std::vector<Datum> parts;
  Regex::Result result = matcher.first(regex, call.text(0));
  for (; result == Regex::Result::kMatch; result = matcher.next()) {
    if (!call.evaluation.charge(kSearchCost)) return Evaluation::too_costly();
    const std::string_view part = matcher.group(regex.group_count());
    if (part.data() != nullptr) parts.push_back(Datum::of_string(part));
  }
  if (result == Regex::Result::kLimit) return Datum::regex_limit(regex.pattern());
  Datum* const items = call.evaluation.allocate_items(parts.size());
  if (items == nullptr) return Evaluation::too_costly();
  return Datum::of_list({items, std::ranges::copy(parts, items).out});
}

// Whether each backslash comes before another, or before the number of a group.
bool is_valid_replacement(std::string_view text, size_t group_count) {
  for (size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const std::string_view rest = text.substr(at + 1);
    if (!rest.starts_with('\\') &&
        (!starts_with_digit(rest) || static_cast<size_t>(rest[0] - '0') > group_count))
      return false;
  }
  return true;
}

bool append_replacement(std::string_view text, const text::Matcher& matcher, std::string& result,
                        Evaluation& evaluation) {
  if (!evaluation.charge(kSearchCost + text.size() / 4)) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escaped = text[i] == '\\';
    if (is_escaped) ++i;
    if (!is_escaped || text[i] == '\\') {
      result += text[i];
      continue;
    }
    const std::string_view group = matcher.group(text[i] - '0');
    if (!evaluation.charge_bytes(group.size())) return false;
    result += group;
  }
  return true;
}

Datum replace(const Call& call) {
  const auto& regex = call.prepared_as<Regex>();
  if (!is_valid_replacement(call.text(2), regex.group_count()))
    return Datum::failure("a backslash in the replacement is not before a group's number or a backslash");
  const std::string_view subject = call.text(0);
  text::Matcher& matcher = call.evaluation.matcher();
  std::string replaced;
  size_t copied = 0;
  // A negative count is as good as no limit.
  const uint64_t most = call.size > 3 ? call[3].natural() : UINT64_MAX;
  for (uint64_t count = 0; count < most; ++count) {
    const Regex::Result result = count == 0 ? matcher.first(regex, subject) : matcher.next();
    if (result == Regex::Result::kLimit) return Datum::regex_limit(regex.pattern());
    if (result == Regex::Result::kNoMatch) break;
    const std::string_view match = matcher.group(0);
    const size_t start = std::max<size_t>(copied, match.data() - subject.data());
    replaced += subject.substr(copied, start - copied);
    if (!append_replacement(call.text(2), matcher, replaced, call.evaluation))
      return Evaluation::too_costly();
    copied = std::min(start + match.size(), subject.size());
  }
  if (copied == 0 && replaced.empty()) return call[0];
  return call.evaluation.copy(Kind::kString, replaced.append(subject.substr(copied)));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"matches", kGlobal | kMethod, {kString, kString}, kBool, matches, &kAnyRegex},
    {"regex.extract", kGlobal, {kString, kString}, kString, extract, &kRegexWithOneGroup},
    {"regex.extractAll", kGlobal, {kString, kString}, kList, extract_all, &kRegexWithOneGroup},
    {"regex.replace", kGlobal, {kString, kString, kString, kInt | kOptional}, kString, replace, &kAnyRegex},
});

}  // namespace

std::span<const Function> regex_functions() { return kFunctions; }

}  // namespace rollway::expression

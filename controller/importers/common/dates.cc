#include "controller/importers/common/dates.h"

#include <algorithm>
#include "shared/base/digits.h"
#include "shared/base/text.h"

namespace rollway::importers {
namespace {

// `count` of one letter, such as "MMM". Nothing if there is no equivalent.
std::optional<std::string> translate_run(char letter, size_t count, DateLetters letters) {
  const bool is_joda = letters == DateLetters::kJoda;
  if (letter == 'y' || (letter == 'Y' && is_joda)) return count == 2 ? "yy" : "yyyy";
  if (letter == 'Z' && (!is_joda || count <= 2)) return is_joda && count == 2 ? "ZZ" : "Z";
  // SimpleDateFormat counts milliseconds, which is a fraction only with three digits.
  if (letter == 'S' && !is_joda && count <= 3) return "SSS";
  if (!contains(is_joda ? "MdDEHkhKamsSz" : "MdDEHkhKamsXz", letter)) return std::nullopt;
  return std::string(std::min<size_t>(count, 9), letter);
}

constexpr std::string_view kGoIsoStart = "2006-01-02T15:04:05";

// The length of the ".000" or ",999" that starts a Go layout, or 0.
size_t go_fraction_size(std::string_view layout) {
  if (layout.find_first_of(".,") != 0 || layout.substr(1).find_first_of("09") != 0) return 0;
  const size_t size = std::min(layout.find_first_not_of(layout[1], 1), layout.size());
  return starts_with_digit(layout.substr(size)) ? 0 : size;
}

}  // namespace

std::string translate_date_pattern(std::string_view pattern, DateLetters letters) {
  if (contains(pattern, "%"))
    throw Error("the date pattern {} holds a %, which Rollway would read as strftime's", quote(pattern));
  std::string format;
  bool is_quoting = false;
  for (size_t i = 0, count = 1; i < pattern.size(); i += count, count = 1) {
    const char c = pattern[i];
    if (c == '\'') is_quoting = !is_quoting;
    if (is_quoting || !is_letter(c)) {
      format += c;
      continue;
    }
    count = std::min(pattern.find_first_not_of(c, i), pattern.size()) - i;
    const std::optional<std::string> run = translate_run(c, count, letters);
    if (!run) {
      throw Error("{} in the date pattern {} has no equivalent; Rollway knows y M d D E H k h K a m s S Z z",
                  quote(pattern.substr(i, count)), quote(pattern));
    }
    format += *run;
  }
  return format;
}

std::string import_date_pattern(const Settings& settings, std::string_view key, std::string_view pattern,
                                DateLetters letters) {
  std::string format = settings.in_key(key, [&] { return translate_date_pattern(pattern, letters); });
  if (!contains(format, "yy")) settings.note_at(key, "a date without a year is read as the latest such date");
  if (contains(format, "z"))
    settings.note_at(key, "Rollway reads an abbreviation such as PST only if the step's zone uses it");
  return format;
}

Strings translate_go_layout(std::string_view layout) {
  if (is_among(layout, {"UNIX", "UNIX_MS"})) return {lower(layout)};
  if (std::string_view rest = layout; rest.starts_with(kGoIsoStart)) {
    rest.remove_prefix(kGoIsoStart.size());
    if (rest.substr(go_fraction_size(rest)) == "Z07:00") return {"iso8601"};
  }
  // Longest first. "" has no equivalent.
  static const WordTable kParts{
      {"Z07:00:00", ""},  {"-07:00:00", ""}, {"Z070000", ""},  {"-070000", ""}, {"January", "MMMM"},
      {"Monday", "EEEE"}, {"Z07:00", "XXX"}, {"-07:00", "ZZ"}, {"Z0700", "XX"}, {"-0700", "Z"},
      {"_2006", "_yyyy"}, {"2006", "yyyy"},  {"Jan", "MMM"},   {"Mon", "EEE"},  {"MST", "z"},
      {"Z07", "X"},       {"-07", "X"},      {"002", "DDD"},   {"__2", "D"},    {"_2", "d"},
      {"01", "MM"},       {"02", "dd"},      {"03", "hh"},     {"04", "mm"},    {"05", "ss"},
      {"06", "yy"},       {"15", "HH"},      {"PM", "a"},      {"pm", "a"},     {"1", "M"},
      {"2", "d"},         {"3", "h"},        {"4", "m"},       {"5", "s"}};
  std::string format;
  size_t seconds_end = 0;
  std::string_view fraction;
  for (std::string_view rest = layout; !rest.empty();) {
    const auto* part =
        std::ranges::find_if(kParts, [rest](const auto& p) { return rest.starts_with(p.first); });
    size_t size = 1;
    if (part != kParts.end()) {
      if (part->second.empty())
        throw Error("the layout {} has seconds in its offset, for which there is no equivalent",
                    quote(layout));
      format += part->second;
      size = part->first.size();
      if (format.ends_with('s')) {
        seconds_end = format.size();
        fraction = rest.substr(size, go_fraction_size(rest.substr(size)));
        size += fraction.size();
      }
    } else if (!is_letter(rest[0])) {
      format.append(rest[0] == '\'' ? 2 : 1, rest[0]);
    } else if (format.size() > 1 && format.ends_with('\'') && is_letter(format[format.size() - 2])) {
      format.insert(format.size() - 1, 1, rest[0]);
    } else {
      format += {'\'', rest[0], '\''};
    }
    rest.remove_prefix(size);
  }
  if (seconds_end == 0) return {format};
  // Go takes a fraction after any seconds, with a point or a comma. Only zeros in the layout require one.
  const auto with = [&](const char* text) { return std::string(format).insert(seconds_end, text); };
  Strings formats{with(".SSS"), with(",SSS")};
  if (fraction.starts_with(',')) std::swap(formats[0], formats[1]);
  if (!fraction.ends_with('0')) formats.insert(formats.begin() + (fraction.empty() ? 0 : 1), format);
  return formats;
}

std::string translate_zone(std::string_view name) {
  if (is_among(name, {"GMT", "UTC", "Z"})) return "UTC";
  if (name == "Local") return "local";
  if ((!name.starts_with("GMT") && !name.starts_with("UTC")) || name.find_first_of("+-") != 3)
    return std::string(name);
  std::string digits = replace_all(name.substr(4), ":", "");
  if (digits.size() <= 2) digits += "00";
  if (digits.size() == 3) digits.insert(0, "0");
  return fmt::format("{}{}:{}", name[3], digits.substr(0, 2), digits.substr(2));
}

}  // namespace rollway::importers

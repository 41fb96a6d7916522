#include "node/sources/files/scanning/rotation.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "shared/base/path.h"
#include "shared/base/text.h"
#include "shared/compression/archive_format.h"

namespace rollway::sources::files {
namespace {

using compression::has_archive_suffix, compression::without_archive_suffix;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }
bool is_separator(char letter) { return std::string_view(".-_:+ ").find(letter) != std::string_view::npos; }

// The run of digits or of letters at the start of `text`, or else its first character.
std::string_view first_token(std::string_view text) {
  const auto belongs = is_digit(text[0]) ? is_digit : is_letter;
  const size_t size = std::ranges::find_if_not(text, belongs) - text.begin();
  return text.substr(0, std::max<size_t>(size, 1));
}

// From 1, by the whole name or its first three letters; 0 if it is none of them.
int index_among(std::span<const std::string_view> names, std::string_view word) {
  if (word.size() < 3) return 0;
  const std::string lowered = lower(word);
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return lowered == name || lowered == name.substr(0, 3); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

int month_of(std::string_view word) {
  constexpr auto kMonths =
      std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                       "august", "september", "october", "november", "december"});
  return index_among(kMonths, word);
}

bool is_date_name(std::string_view word) {
  constexpr auto kDays = std::to_array<std::string_view>(
      {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});
  return month_of(word) != 0 || index_among(kDays, word) != 0;
}

// Letters that stand in a time beside its digits.
bool is_time_mark(std::string_view word) {
  constexpr auto kMarks =
      std::to_array<std::string_view>({"T", "Z", "W", "h", "m", "s", "AM", "PM", "UTC", "GMT"});
  return std::ranges::find(kMarks, word) != kMarks.end();
}

// A year, a date that begins with its year, or seconds or milliseconds since 1970.
bool begins_date(std::string_view digits) {
  if (digits.empty() || !is_digit(digits[0])) return false;
  if ((digits.size() == 10 || digits.size() >= 13) && digits[0] == '1') return true;
  if (digits.size() < 4 || digits.size() == 5 || digits.size() == 7 || !digits.starts_with("20"))
    return false;
  return digits.size() == 4 || (digits.substr(4, 2) >= "01" && digits.substr(4, 2) <= "12");
}

enum class Addition : uint8_t { kNone, kNumber, kDate };

// What a part of a name is, taken as a whole.
Addition classify(std::string_view text) {
  size_t numbers = 0;
  bool has_year = false;
  bool is_date = false;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    if (is_digit(token[0])) {
      ++numbers;
      has_year = has_year || begins_date(token);
      const bool ends_with_year = token.size() == 8 && begins_date(token.substr(4));
      is_date = is_date || (token.size() > 4 && begins_date(token)) || ends_with_year;
    } else if (is_date_name(token)) {
      is_date = true;
    } else if (!is_separator(token[0]) && (numbers == 0 || !is_time_mark(token))) {
      return Addition::kNone;
    }
  }
  if (is_date || (has_year && numbers > 1)) return Addition::kDate;
  return numbers > 0 ? Addition::kNumber : Addition::kNone;
}

// Adds `stem` and `extension` without each ending of `stem` that is a number or a date.
void add_bases(std::string_view stem, std::string_view extension, bool is_archive,
               std::vector<RotationBase>& bases) {
  for (size_t at = stem.size(); at > 1;) {
    const size_t end = at--;
    while (at > 0 && is_letter(stem[at]) && is_letter(stem[at - 1])) --at;
    const std::string_view word = stem.substr(at, end - at);
    if (at == 0 || !(is_digit(word[0]) || is_separator(word[0]) || is_date_name(word) || is_time_mark(word)))
      return;
    const bool is_separated = is_separator(stem[at]);
    if (!is_separated && is_separator(stem[at - 1])) continue;
    // Within a number, only a whole date can begin.
    const bool splits_number = is_digit(stem[at]) && is_digit(stem[at - 1]);
    if (splits_number && (stem.size() - at < 8 || !begins_date(first_token(stem.substr(at))))) continue;
    const Addition addition = classify(stem.substr(at));
    if (addition == Addition::kNone) continue;
    const NameHint hint = is_separated && extension.empty()           ? NameHint::kSuffixed
                          : addition == Addition::kDate || is_archive ? NameHint::kLikely
                                                                      : NameHint::kWeak;
    bases.push_back({std::string(stem.substr(0, at)).append(extension), hint});
  }
}

// What a rotator added to a path, as numbers, with the most significant first.
struct Serial {
  struct Part {
    uint64_t value = 0;
    bool begins_date = false;
  };

  std::vector<Part> parts;
  bool ends_in_counter = false;  // the name has one number, and no date
  bool is_like_logrotate = false;
};

void add_parts(std::string_view text, std::vector<Serial::Part>& parts) {
  const auto first = std::ssize(parts);
  std::optional<ptrdiff_t> month;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    uint64_t value = month_of(token);
    if (value != 0) month = std::ssize(parts);
    if (value == 0 && !is_digit(token[0])) continue;
    std::from_chars(token.begin(), token.end(), value);
    parts.push_back({value, begins_date(token)});
  }
  if (!month) return;
  // 30Dec2026 and Dec-30-2026 become year, month, day.
  const auto move_to_front = [&](auto part) { std::rotate(parts.begin() + first, part, part + 1); };
  move_to_front(parts.begin() + *month);
  const auto year =
      std::find_if(parts.begin() + first, parts.end(), [](const auto& part) { return part.begins_date; });
  if (year != parts.end()) move_to_front(year);
}

Serial serial_of(std::string_view path, std::string_view live_path) {
  std::string_view name = without_archive_suffix(name_in(path));
  std::string_view folder = path.substr(0, path.size() - name_in(path).size());
  const size_t shared = std::ranges::mismatch(folder, live_path).in1 - folder.begin();
  folder.remove_prefix(folder.substr(0, shared).rfind('/') + 1);

  std::string_view base = name_in(live_path);
  const bool is_suffixed = name.starts_with(base);
  if (is_named_after(path, live_path)) {
    for (; !base.empty() && name.starts_with(base.front()); base.remove_prefix(1)) name.remove_prefix(1);
    if (name.ends_with(base)) name.remove_suffix(base.size());
  }
  Serial serial;
  add_parts(folder, serial.parts);
  const size_t in_folder = serial.parts.size();
  add_parts(name, serial.parts);
  serial.ends_in_counter = serial.parts.size() == in_folder + 1 && !serial.parts.back().begins_date;
  serial.is_like_logrotate = is_suffixed && name.starts_with('.') && name.size() <= 5;
  return serial;
}

std::optional<NameOrder> compare(const Serial& one, const Serial& other) {
  bool is_in_date = false;
  for (size_t i = 0; i < std::min(one.parts.size(), other.parts.size()); ++i) {
    is_in_date = is_in_date || (one.parts[i].begins_date && other.parts[i].begins_date);
    if (one.parts[i].value == other.parts[i].value) continue;
    const bool is_higher = one.parts[i].value > other.parts[i].value;
    const auto is_counter = [i](const Serial& serial) {
      return serial.ends_in_counter && i + 1 == serial.parts.size();
    };
    if (is_counter(one) && is_counter(other)) return NameOrder{is_higher != one.is_like_logrotate, false};
    return is_in_date ? std::optional(NameOrder{is_higher, true}) : std::nullopt;
  }
  return std::nullopt;
}

// `files` are sorted in the direction that is usual for their counters. Returns true if an older rotation,
// their compression or their times show that the counters run the other way.
bool counts_the_other_way(std::span<const RotatedFile> files, std::string_view live_path,
                          std::string_view older) {
  const RotatedFile& first = files.front();
  const RotatedFile& last = files.back();
  const auto from_first = compare_rotations(first.path, older, live_path);
  const auto from_last = compare_rotations(last.path, older, live_path);
  if (from_first && from_last && !from_first->is_certain && from_first->is_later == from_last->is_later)
    return !from_first->is_later;
  const bool is_last_archive = has_archive_suffix(last.path);
  if (is_last_archive != (has_archive_suffix(first.path))) return is_last_archive;
  return last.stat.modified < first.stat.modified && last.stat.created <= first.stat.created;
}

}  // namespace

std::vector<RotationBase> rotation_bases(std::string_view name) {
  std::vector<RotationBase> bases;
  const std::string_view plain = without_archive_suffix(name);
  const bool is_archive = plain.size() < name.size() && has_archive_suffix(name);
  if (is_archive) bases.push_back({std::string(plain), NameHint::kSuffixed});
  if (plain.ends_with(".old"))
    bases.push_back({std::string(plain.substr(0, plain.size() - 4)), NameHint::kLikely});
  add_bases(plain, "", is_archive, bases);
  // logrotate makes app.log-2024050607.backup of a log that its writer has created again too quickly.
  for (const std::string_view mark : {".backup", ".bak", ".old"}) {
    if (plain.ends_with(mark)) add_bases(plain.substr(0, plain.size() - mark.size()), "", is_archive, bases);
  }
  for (size_t at = 1; at + 1 < plain.size(); ++at) {
    if (!is_letter(plain[at + 1]) || !is_separator(plain[at])) continue;
    if (plain[at] == '.') add_bases(plain.substr(0, at), plain.substr(at), is_archive, bases);
    if (is_digit(plain[0]) && classify(plain.substr(0, at)) == Addition::kDate)
      bases.push_back({std::string(plain.substr(at + 1)), NameHint::kLikely});
  }
  std::ranges::stable_sort(bases, std::greater(), [](const RotationBase& base) { return base.name.size(); });
  // The live file may be an archive too: a `file` sink rolls app.log.gz to app.log.20240506T070809.123Z.gz.
  if (const size_t dot = plain.rfind('.', plain.rfind('.') - 1);
      is_archive && plain.ends_with('Z') && dot != std::string_view::npos &&
      classify(plain.substr(dot)) == Addition::kDate) {
    bases.push_back(
        {std::string(plain.substr(0, dot)).append(name.substr(plain.size())), NameHint::kSuffixed});
  }
  return bases;
}

bool is_named_after(std::string_view path, std::string_view live_path) {
  const std::string_view name = name_in(path);
  const std::string_view base = name_in(live_path);
  if (name.size() <= base.size()) return false;
  return name.starts_with(base) ||
         std::ranges::any_of(rotation_bases(name), [&](const RotationBase& one) { return one.name == base; });
}

bool could_be_any_rotation(std::string_view name) {
  if (has_archive_suffix(name)) return true;
  return classify(name) == Addition::kDate || classify(name.substr(0, name.rfind('.'))) == Addition::kDate;
}

std::string scheme_of(std::string_view text, bool keeps_numbers) {
  std::string scheme;
  for (text = without_archive_suffix(text); !text.empty();) {
    // The longest number or date here, without separators at either end.
    size_t size = 0;
    for (size_t at = 0; at < text.size();) {
      const std::string_view token = first_token(text.substr(at));
      at += token.size();
      if (is_digit(token[0]) || is_date_name(token) || (size > 0 && is_time_mark(token))) {
        size = at;
      } else if (size == 0 || !is_separator(token[0])) {
        break;
      }
    }
    const std::string_view part = size > 0 ? text.substr(0, size) : first_token(text);
    const Addition addition = classify(part);
    scheme += addition == Addition::kDate                       ? "D"
              : addition == Addition::kNumber && !keeps_numbers ? "#"
                                                                : part;
    text.remove_prefix(part.size());
  }
  return scheme;
}

std::optional<NameOrder> compare_rotations(std::string_view one, std::string_view other,
                                           std::string_view live_path) {
  return compare(serial_of(one, live_path), serial_of(other, live_path));
}

void sort_rotations(std::span<RotatedFile> files, std::string_view live_path, std::string_view older) {
  if (files.size() < 2) return;
  std::ranges::sort(files, {},
                    [](const RotatedFile& file) { return std::pair(file.stat.modified, file.path); });
  std::vector<std::pair<Serial, RotatedFile>> named;
  named.reserve(files.size());
  for (const RotatedFile& file : files) named.emplace_back(serial_of(file.path, live_path), file);

  // An insertion sort tolerates pairs that names cannot order: those keep the order of their times.
  bool are_all_counters = true;
  for (size_t next = 1; next < named.size(); ++next) {
    for (size_t i = next; i > 0; --i) {
      const std::optional<NameOrder> order = compare(named[i - 1].first, named[i].first);
      are_all_counters = are_all_counters && order && !order->is_certain;
      if (!order || !order->is_later) break;
      std::swap(named[i - 1], named[i]);
    }
  }
  std::ranges::transform(named, files.begin(), [](const auto& one) { return one.second; });
  if (are_all_counters && counts_the_other_way(files, live_path, older)) std::ranges::reverse(files);
}

}  // namespace rollway::sources::files

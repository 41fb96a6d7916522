#include "controller/importers/common/config_text.h"

#include <algorithm>
#include <charconv>

#include "shared/base/bom.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers {
namespace {

constexpr size_t kMaxDepth = 48;

uint32_t take_utf16_unit(std::string_view& text) {
  uint32_t unit = 0;
  const std::string_view digits = text.substr(0, 4);
  if (digits.size() < 4 || std::from_chars(digits.begin(), digits.end(), unit, 16).ptr != digits.end())
    throw Error(R"(a \u needs four hex digits after it; write \\ for a backslash)");
  text.remove_prefix(4);
  return unit;
}

}  // namespace

std::string normalise_text(std::string_view bytes) {
  if (contains(bytes, '\0'))
    throw LineError(1, "this holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text");
  return replace_all(replace_all(without_bom(bytes), "\r\n", "\n"), "\r", "\n");
}

std::string read_configuration(const std::string& path) { return normalise_text(read_file(path, kMiB)); }

uint32_t take_utf16_escape(std::string_view& text) {
  const uint32_t first = take_utf16_unit(text);
  if (first < 0xD800 || first > 0xDFFF) return first;
  if (first < 0xDC00 && text.starts_with("\\u")) {
    text.remove_prefix(2);
    const uint32_t second = take_utf16_unit(text);
    if (second >= 0xDC00 && second <= 0xDFFF) return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
  }
  throw Error("\\u{:04x} is half of a surrogate pair; write both halves", first);
}

Strings words_of(std::string_view text, std::string_view separators) {
  Strings words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::optional<std::string_view> look_up(std::string_view word, WordTable table) {
  const auto* entry = std::ranges::find(table, word, &WordTable::value_type::first);
  return entry == table.end() ? std::nullopt : std::optional(entry->second);
}

std::string TextCursor::take(size_t size) {
  std::string taken(rest_.substr(0, size));
  line_ += std::count(taken.begin(), taken.end(), '\n');
  rest_.remove_prefix(taken.size());
  return taken;
}

bool TextCursor::take(std::string_view text) {
  if (!rest_.starts_with(text)) return false;
  take(text.size());
  return true;
}

LineError TextCursor::expected(std::string_view what) const {
  const std::string_view next = rest_.substr(0, std::min<size_t>(rest_.find_first_of(" \n"), 20));
  const std::string found = at_end()                          ? "the end of the file"
                            : next.empty()                    ? "a blank"
                            : next.starts_with(kNoBreakSpace) ? "a no-break space"
                                                              : quote(next);
  return {line_, fmt::format("expected {}, but found {}", what, found)};
}

TextCursor::Nesting::Nesting(TextCursor& cursor) : cursor_(cursor) {
  if (++cursor_.depth_ > kMaxDepth)
    throw LineError(cursor_.line_, fmt::format("this is nested over {} deep; flatten it", kMaxDepth));
}

}  // namespace rollway::importers

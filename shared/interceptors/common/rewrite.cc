#include "shared/interceptors/common/rewrite.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace rollway::interceptors {
namespace {

// The end of a container that is nested deeper than this is not searched for, which keeps the work linear.
constexpr size_t kMaxContainers = 64;

bool is_key_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.' || c == '@' ||
         (c & 0x80) != 0;
}

bool is_quote(char c) { return c == '"' || c == '\''; }

// Where the string that opens at `at` closes, or the end of the text.
size_t closing_quote(std::string_view text, size_t at) {
  const char quote = text[at];
  for (++at; at < text.size() && text[at] != quote; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at, text.size());
}

size_t container_end(std::string_view text, size_t at) {
  for (size_t depth = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = closing_quote(text, at);
    } else if (text[at] == '{' || text[at] == '[') {
      ++depth;
    } else if ((text[at] == '}' || text[at] == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return text.size();
}

}  // namespace

std::string_view rewrite_named_values(std::string_view text, Arena& arena,
                                      FunctionRef<std::string_view(const NamedValue&)> change) {
  std::string out;
  size_t copied = 0;
  std::vector<size_t> open_ends;
  for (size_t at = 0; (at = text.find_first_of(":=", at)) != std::string_view::npos;) {
    size_t key_end = at++;
    while (key_end > 0 && text[key_end - 1] == ' ') --key_end;
    const bool is_json = key_end > 0 && text[key_end - 1] == '"';
    if (key_end > 0 && is_quote(text[key_end - 1])) --key_end;
    size_t key_start = key_end;
    while (key_start > 0 && is_key_character(text[key_start - 1])) --key_start;
    size_t start = text.find_first_not_of(' ', at);
    if (key_start == key_end || start == std::string_view::npos) continue;

    const bool is_container = text[start] == '{' || text[start] == '[';
    const bool is_quoted = is_quote(text[start]);
    std::erase_if(open_ends, [start](size_t end) { return end <= start; });
    size_t end = text.size();
    if (is_quoted) {
      end = closing_quote(text, start++);
    } else if (!is_container) {
      end = std::min(end, text.find_first_of(is_json ? " \t\r\n,}]" : " \t\r\n&", start));
    } else if (open_ends.size() < kMaxContainers) {
      end = open_ends.emplace_back(container_end(text, start));
    }
    const std::string_view value = text.substr(start, end - start);
    const std::string_view result = change({text.substr(key_start, key_end - key_start), value, is_json});
    if (result.data() == value.data() && result.size() == value.size()) continue;
    const std::string_view quote = is_json && !is_quoted ? "\"" : "";
    out.append(text.substr(copied, start - copied)).append(quote).append(result).append(quote);
    at = copied = end;
  }
  return copied == 0 ? text : arena.copy(out.append(text.substr(copied)));
}

bool ends_in(const FieldPath& path, std::string_view key) {
  size_t end = path.keys().size();
  while (path.is_index(end - 1)) --end;
  for (size_t step = 0; step < end; ++step) {
    if (path.after_key(step, key, true) >= end) return true;
  }
  return false;
}

}  // namespace rollway::interceptors

#include "controller/commands/usage/tokens.h"

#include <algorithm>
#include <array>
#include <span>

#include "controller/commands/usage/levels.h"
#include "shared/base/clip.h"
#include "shared/json/escape.h"

namespace rollway::commands {
namespace {

using Kind = Token::Kind;

constexpr size_t kMaxLineSize = 1024;
constexpr size_t kMaxTokens = 48;

constexpr std::array<std::string_view, 19> kDateWords{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul",
                                                      "Aug", "Sep", "Oct", "Nov", "Dec", "Mon", "Tue",
                                                      "Wed", "Thu", "Fri", "Sat", "Sun"};
constexpr std::array<std::string_view, 12> kUnits{"B",   "KB",  "kB",    "MB", "GB", "KiB",
                                                  "MiB", "GiB", "bytes", "ms", "us", "sec"};
constexpr std::array<std::string_view, 6> kDomains{".com", ".net", ".org", ".edu", ".io", ".cn"};
constexpr std::array<std::string_view, 7> kMethods{"GET",  "POST",  "PUT",    "DELETE",
                                                   "HEAD", "PATCH", "OPTIONS"};

constexpr std::array<bool, 256> kIsSeparator = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c <= ' '; ++c) table[c] = true;
  for (const char c : std::string_view("=,;:|()[]{}\"'<>?&\x7f")) table[c] = true;
  return table;
}();

bool is_separator(char c) { return kIsSeparator[static_cast<unsigned char>(c)]; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || !is_ascii(c); }
bool is_in_word(char c) { return is_letter(c) || is_digit(c); }

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// A path whose only digits are a version, as in /api/v2/orders.
bool is_route(std::string_view word) {
  for (size_t i = 1; i < word.size(); ++i) {
    if (is_digit(word[i]) && !word.substr(0, i).ends_with("/v")) return false;
  }
  return word.starts_with('/');
}

bool looks_variable(std::string_view word) {
  constexpr size_t kMinHexSize = 8;
  return std::ranges::any_of(word, is_digit) || word.starts_with('/') || is_one_of(word, kDateWords) ||
         (word.size() >= kMinHexSize && word.find_first_not_of("abcdef") == std::string_view::npos) ||
         std::ranges::any_of(kDomains, [word](std::string_view domain) { return word.ends_with(domain); });
}

// Whether the text ends as a syslog header does before its host: "Jul  1 09:02:26 ".
bool ends_in_syslog_time(std::string_view text) {
  constexpr std::string_view kShape = "Jul  1 09:02:26 ";
  if (text.size() < kShape.size()) return false;
  const std::string_view time = text.substr(text.size() - kShape.size());
  return time[9] == ':' && time[12] == ':' && time.back() == ' ' && is_one_of(time.substr(0, 3), kDateWords);
}

// As in "db.example.de:5432". With one dot it is more often a source file and its line.
bool is_host_with_port(std::string_view word, std::string_view after) {
  return after.size() > 1 && after[0] == ':' && is_digit(after[1]) && std::ranges::count(word, '.') > 1;
}

Kind kind_of(std::string_view line, size_t start, size_t end, const Token* previous) {
  const std::string_view word = line.substr(start, end - start);
  const std::string_view before = line.substr(0, start);
  if (!std::ranges::all_of(word, is_ascii) && valid_utf8_size(word) < word.size()) return Kind::kVariable;
  if (previous != nullptr && is_one_of(previous->in(before), kMethods) && is_route(word))
    return Kind::kKeyword;
  if (looks_variable(word) || is_host_with_port(word, line.substr(end))) return Kind::kVariable;
  if (level_of_word(word) || is_one_of(word, kMethods)) return Kind::kKeyword;
  if (previous != nullptr && previous->is_variable() &&
      (is_one_of(word, kUnits) || ends_in_syslog_time(before)))
    return Kind::kVariable;
  return before.ends_with('=') || before.ends_with("=\"") || before.ends_with("='") ? Kind::kValue
                                                                                    : Kind::kWord;
}

void append(std::vector<Token>& tokens, const Token& token) {
  if (token.is_variable() && !tokens.empty() && tokens.back().is_variable()) {
    tokens.back().end = token.end;
  } else {
    tokens.push_back(token);
  }
}

bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

// Columns are often padded, so a space stands for any number of them.
std::string literal_regex(std::string_view text) {
  std::string regex;
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_space(text[i])) {
      const size_t start = i;
      while (i + 1 < text.size() && is_space(text[i + 1])) ++i;
      const bool is_plain =
          text.substr(start, i + 1 - start).find_first_not_of(' ') == std::string_view::npos;
      regex += is_plain ? " +" : "\\W+";
      continue;
    }
    if (std::string_view(R"(\^$.|?*+()[]{})").find(text[i]) != std::string_view::npos) regex += '\\';
    regex += text[i];
  }
  return regex;
}

}  // namespace

std::string_view next_word(std::string_view line, size_t& position) {
  while (position < line.size()) {
    while (position < line.size() && is_separator(line[position])) ++position;
    const size_t start = position;
    while (position < line.size() && !is_separator(line[position])) ++position;
    const std::string_view word = line.substr(start, position - start);
    if (word == "/" || std::ranges::any_of(word, is_in_word)) return word;
  }
  return {};
}

std::string_view first_line(std::string_view record) {
  record.remove_prefix(std::min(record.find_first_not_of("\r\n"), record.size()));
  const std::string_view start = clip(record, kMaxLineSize);
  return start.substr(0, start.find_first_of("\r\n"));
}

std::vector<Token> tokenize(std::string_view line) {
  // clip() may stop up to three bytes before the limit.
  const bool is_cut = line.size() + 3 >= kMaxLineSize;
  std::vector<Token> tokens;
  tokens.reserve(kMaxTokens + 1);
  size_t end = 0;
  for (std::string_view word = next_word(line, end); !word.empty(); word = next_word(line, end)) {
    const size_t start = end - word.size();
    if (tokens.size() >= kMaxTokens || (is_cut && end == line.size())) {
      append(tokens, {Kind::kVariable, start, line.size()});
      return tokens;
    }
    append(tokens, {kind_of(line, start, end, tokens.empty() ? nullptr : &tokens.back()), start, end});
  }
  if (is_cut) append(tokens, {Kind::kVariable, line.size(), line.size()});
  return tokens;
}

void make_variable(std::vector<Token>& tokens, size_t index) {
  tokens[index].kind = Kind::kVariable;
  std::vector<Token> joined;
  for (const Token& token : tokens) append(joined, token);
  tokens = std::move(joined);
}

std::string pattern_text(std::string_view line, const std::vector<Token>& tokens) {
  std::string text;
  size_t end = 0;
  for (const Token& token : tokens) {
    text.append(line.substr(end, token.start - end)).append(token.is_variable() ? "<*>" : token.in(line));
    end = token.end;
  }
  return text.append(line.substr(end));
}

std::string pattern_regex(std::string_view line, const std::vector<Token>& tokens) {
  // With more variables than this, a line that nearly matches could backtrack up to the regex's limit.
  constexpr int kMaxPlainVariables = 3;
  const bool is_atomic = std::ranges::count_if(tokens, &Token::is_variable) > kMaxPlainVariables;
  std::string regex = "^";
  for (size_t first = 0; first < tokens.size(); ++first) {
    if (tokens[first].is_variable()) continue;
    size_t last = first;
    while (last + 1 < tokens.size() && !tokens[last + 1].is_variable()) ++last;
    std::string part = first == 0 ? "\\W*" : ".*?";
    part += literal_regex(line.substr(tokens[first].start, tokens[last].end - tokens[first].start));
    if (last + 1 == tokens.size()) {
      part += "\\W*(?m:$)";
    } else if (tokens[last].kind == Kind::kKeyword) {
      part += "(?![\\w/])";
    }
    regex += is_atomic && first > 0 ? "(?>" + part + ")" : part;
    first = last;
  }
  return regex;
}

}  // namespace rollway::commands

#include <bitset>
#include <cctype>
#include <set>

#include "shared/base/digits.h"
#include "shared/interceptors/common/pairs.h"
#include "shared/interceptors/common/parser.h"

namespace rollway::interceptors {
namespace {

struct KeyValueOptions : topology::Options {
  std::string pair_separators = option("pair_separators", Type::text(), " \t\n",
                                       "Each of these characters separates one pair from the next.");
  std::string value_separator =
      option("value_separator", Type::text(), "=", "The text between a key and its value.");
  std::string prefix = option("prefix", Type::text(), "", "Put before each key.");
  std::vector<std::string> include =
      option("include", Type::list(Type::text()), Json(), "The only keys to take.");
  std::vector<std::string> exclude =
      option("exclude", Type::list(Type::text()), Json(), "Keys to leave out.");
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = target_option(*this);
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const {
    const char* const empty = "this is empty; give at least one character";
    if (pair_separators.empty()) findings.error("pair_separators", empty);
    if (value_separator.empty()) findings.error("value_separator", empty);
    if (std::ranges::any_of(pair_separators, [](char c) { return (c & 0x80) != 0; }))
      findings.error("pair_separators",
                     "only ASCII characters can separate pairs; search_replace others first");
    if (!target) findings.writes("", "");
  }
};

constexpr size_t kNone = std::string_view::npos;

bool is_letter_or_digit(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0;
}

std::optional<uint32_t> take_hex(std::string_view& text, size_t digits) {
  if (text.size() < digits) return std::nullopt;
  const std::optional<uint32_t> number = parse_number<uint32_t>(text.substr(0, digits), 16);
  text.remove_prefix(digits);
  return number;
}

char* write_utf8(uint32_t point, char* out) {
  if (point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) point = 0xFFFD;
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(more == 0 ? point : (0xFF80 >> more) | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) *out++ = static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  return out;
}

// Decodes the escapes of JSON and Go, which logfmt writers use. Returns nullptr if it meets any other.
char* write_unescaped(std::string_view text, char* out) {
  constexpr std::string_view kLetters = "nrtbfav\\\"/'";
  constexpr std::string_view kMeanings = "\n\r\t\b\f\a\v\\\"/'";
  while (!text.empty()) {
    if (text[0] != '\\' || text.size() == 1) {
      *out++ = text[0];
      text.remove_prefix(1);
      continue;
    }
    const char letter = text[1];
    text.remove_prefix(2);
    if (const size_t known = kLetters.find(letter); known != kNone) {
      *out++ = kMeanings[known];
      continue;
    }
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    std::optional<uint32_t> point = digits > 0 ? take_hex(text, digits) : std::nullopt;
    if (!point) return nullptr;
    if (*point >= 0xD800 && *point < 0xDC00 && text.starts_with("\\u")) {
      std::string_view rest = text.substr(2);
      if (const uint32_t low = take_hex(rest, 4).value_or(0); low >= 0xDC00 && low <= 0xDFFF) {
        point = 0x10000 + ((*point - 0xD800) << 10) + (low - 0xDC00);
        text = rest;
      }
    }
    if (letter == 'x') {
      *out++ = static_cast<char>(*point);
    } else {
      out = write_utf8(*point, out);
    }
  }
  return out;
}

// In single quotes, in a Windows path, and beside an unknown escape, a backslash escapes only the quote and
// itself.
std::string_view unescape(std::string_view text, char quote, Arena& arena) {
  if (text.find('\\') == kNone) return text;
  char* const start = arena.allocate(text.size());
  const bool is_path = text.size() > 3 && text.substr(1, 2) == ":\\" && text[3] != '\\';
  if (const char* end = quote == '"' && !is_path ? write_unescaped(text, start) : nullptr)
    return {start, end};
  char* end = start;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size() && (text[i + 1] == quote || text[i + 1] == '\\')) ++i;
    *end++ = text[i];
  }
  return {start, end};
}

// Where the quote that starts `text` closes, or kNone.
size_t closing_quote(std::string_view text) {
  const char quote = text[0];
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == quote) {
      const bool ends_word = at + 1 == text.size() || !is_letter_or_digit(text[at + 1]);
      if (quote == '"' || ends_word) return at;
      // An apostrophe inside a word is skipped. One that starts a word opens another quote.
      if (!is_letter_or_digit(text[at - 1])) break;
    }
  }
  return kNone;
}

class KeyValue : public Parser<KeyValueOptions> {
 public:
  explicit KeyValue(KeyValueOptions options) : Parser(std::move(options)) {
    for (const unsigned char c : options_.pair_separators) is_separator_[c] = true;
  }

 private:
  using Names = std::set<std::string, std::less<>>;

  Result parse(std::string_view text, Value& parsed, Context& context) const override {
    context.members.clear();
    const size_t input_size = text.size();
    const size_t max_pairs = max_pair_count(input_size, context);
    bool has_pair = false;
    while (const std::optional<Member> pair = take_pair(text, context.arena)) {
      has_pair = true;
      std::string_view key = pair->key;
      if (exclude_.contains(key) || (!include_.empty() && !include_.contains(key))) continue;
      if (context.members.size() == max_pairs) return context.too_large();
      if (!options_.prefix.empty())
        key = context.arena.copy(context.text.assign(options_.prefix).append(key));
      context.members.push_back({key, pair->value});
    }
    if (!has_pair) return context.unmatched();
    context.growth.charge(input_size, context.members.size() * sizeof(Member));
    parsed = object_of_pairs(context.members, context.arena);
    return Result::kPass;
  }

  std::optional<Member> take_pair(std::string_view& text, Arena& arena) const {
    while (!text.empty()) {
      const std::string_view key = take_key(text, arena);
      if (!text.starts_with(options_.value_separator)) {
        if (!text.empty() && is_separator(text[0])) text.remove_prefix(1);
        continue;
      }
      text.remove_prefix(options_.value_separator.size());
      const std::string_view value = take_value(text, arena);
      if (!key.empty()) return Member{key, Value::of_text(value)};
    }
    return std::nullopt;
  }

  // Reads up to the next separator of either kind. Quoted prose is skipped, and gives no key.
  std::string_view take_key(std::string_view& text, Arena& arena) const {
    size_t at = 0;
    for (; at < text.size() && !is_separator(text[at]) &&
           !text.substr(at).starts_with(options_.value_separator);
         ++at) {
      const bool may_open = at == 0 || (text[at - 1] != '\\' && !is_letter_or_digit(text[at - 1]));
      const size_t close =
          may_open && (text[at] == '"' || text[at] == '\'') ? closing_quote(text.substr(at)) : kNone;
      if (close == kNone) continue;
      const std::string_view content = unescape(text.substr(at + 1, close - 1), text[at], arena);
      text.remove_prefix(at + close + 1);
      return text.starts_with(options_.value_separator) ? content : std::string_view();
    }
    const std::string_view key = trim(text.substr(0, at));
    text.remove_prefix(at);
    return key;
  }

  std::string_view take_value(std::string_view& text, Arena& arena) const {
    while (text.starts_with(' ') && !is_separator(' ')) text.remove_prefix(1);
    if (text.starts_with('"') || text.starts_with('\'')) {
      const char quote = text[0];
      // A double quote that is not closed was cut short. A single one is an apostrophe.
      if (const size_t close = closing_quote(text); close != kNone || quote == '"') {
        const std::string_view content = text.substr(0, close).substr(1);
        text.remove_prefix(close == kNone ? text.size() : close + 1);
        return unescape(content, quote, arena);
      }
    }
    const size_t end = std::ranges::find_if(text, [this](char c) { return is_separator(c); }) - text.begin();
    const std::string_view word = trim(text.substr(0, end));
    text.remove_prefix(end);
    return word;
  }

  bool is_separator(char c) const { return is_separator_[static_cast<unsigned char>(c)]; }

  std::bitset<256> is_separator_;
  Names include_{options_.include.begin(), options_.include.end()};
  Names exclude_{options_.exclude.begin(), options_.exclude.end()};
};

}  // namespace

constexpr InterceptorType key_value_interceptor = declare<KeyValueOptions, KeyValue>(
    "Reads pairs such as `user=ann note=\"two words\"` into fields, and skips other words. A repeated "
    "key gives a list.");

}  // namespace rollway::interceptors

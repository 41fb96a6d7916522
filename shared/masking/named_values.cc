#include "shared/masking/named_values.h"

#include <array>

#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

constexpr size_t kMaxNameSize = 64;

// Of the last three letters, in either case.
constexpr size_t tail_hash(std::string_view text) {
  const size_t end = text.size();
  return ((text[end - 3] & 31) * 961 + (text[end - 2] & 31) * 31 + (text[end - 1] & 31)) % 2048;
}

struct Ending {
  char text[16];  // NOLINT(*-avoid-c-arrays): in lower case, without `_`, `-` and `.`
  Name name;
  bool is_whole_word = false;
  uint16_t tail = tail_hash(text);
};

constexpr auto kEndings = std::to_array<Ending>({
    {"password", Name::kPassword},      {"passwords", Name::kPassword},
    {"passwd", Name::kPassword},        {"passphrase", Name::kPassword},
    {"secret", Name::kPassword},        {"apikey", Name::kPassword},
    {"secretkey", Name::kPassword},     {"accesskey", Name::kPassword},
    {"privatekey", Name::kPassword},    {"accountkey", Name::kPassword},
    {"signingkey", Name::kPassword},    {"encryptionkey", Name::kPassword},
    {"amzsignature", Name::kPassword},  {"googsignature", Name::kPassword},
    {"pass", Name::kToken, true},       {"token", Name::kToken},
    {"credential", Name::kToken},       {"credentials", Name::kToken},
    {"pwd", Name::kDirectory},          {"authorization", Name::kHeader},
    {"cookie", Name::kHeader},          {"cvv", Name::kSecurityCode, true},
    {"cvc", Name::kSecurityCode, true},
});

// A bit for each of their tails, which rules out most names.
constexpr auto kTails = [] {
  std::array<uint64_t, 32> bits{};
  for (const Ending& ending : kEndings) bits[ending.tail / 64] |= uint64_t{1} << ending.tail % 64;
  return bits;
}();

bool has_ending(std::string_view text, const Ending& ending) {
  const std::string_view letters = ending.text;
  size_t at = text.size();
  for (size_t i = letters.size(); i-- > 0;) {
    if (is_one_of(char_at(text, at - 1), "_-.")) --at;
    if (to_lower(char_at(text, --at)) != letters[i]) return false;
  }
  const char before = char_at(text, at - 1);
  return !ending.is_whole_word || !is_letter(before) || (is_upper(text[at]) && !is_upper(before));
}

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Where the credentials start in "Bearer …" and the like, or 0.
size_t after_scheme(std::string_view value) {
  const size_t end = skip(value, 0, is_letter);
  const bool is_scheme = is_any(value.substr(0, end), "bearer basic token apikey negotiate ntlm");
  return is_scheme && char_at(value, end) == ' ' ? skip(value, end, is_blank) : 0;
}

// Reads the value that a name announces, and adds its secrets.
class ValueReader {
 public:
  // `separator` is the place of the character between the name and the value.
  ValueReader(const Unescaped& input, Name name, size_t separator, Kinds kinds, std::vector<Secret>& found)
      : input_(input), name_(name), separator_(separator), kinds_(kinds), found_(found) {}

  // Each returns the end of the value.
  size_t read(size_t start, bool is_name_quoted) {
    // Python writes bytes as b'…'.
    if (char_at(text_, start) == 'b' && char_at(text_, start + 1) == '\'' && is_name_quoted) ++start;
    const char first = char_at(text_, start);
    // These values are not secret as a whole, so the search for names must go on inside them.
    const size_t inner = is_quote(first) ? start + 1 : start;
    if (name_ == Name::kDirectory && char_at(text_, inner) == '/') return start;
    if (name_ == Name::kSecurityCode) return add({inner, skip(text_, inner, is_digit)});
    // In the query of a URL, %22 is part of the value.
    if (is_quote(first) && is_delimiter(start)) {
      // The string that holds the name may end here, as in "prompt":"Password:",".
      const std::string_view rest = text_.substr(start + 1);
      if (!is_name_quoted && (rest.starts_with(",\"") || rest.starts_with(", \"") || rest.starts_with('}')))
        return start;
      return add({start + 1, closing_quote(start)}) + 1;
    }
    if (is_name_quoted && (first == '[' || first == '{')) return read_container(start);
    if (is_name_quoted && (is_digit(first) || first == '-')) {
      const size_t end = skip(text_, start, [](char c) { return is_word(c) || c == '.' || c == '+'; });
      if (is_one_of(char_at(text_, end), ",}]")) return add({start, end});
    }
    const bool is_colon = text_[separator_] == ':';
    // Go prints headers as Name:[value].
    if (is_colon && first == '[' && start == separator_ + 1) return read_until(start + 1, "]\"\r\n");
    // ODBC puts a value in braces.
    if (!is_colon && first == '{') return read_until(start + 1, "}\r\n");
    const size_t scheme_end = start + after_scheme(text_.substr(start));
    const size_t end = word_end(scheme_end);
    const std::string_view word = text_.substr(start, end - start);
    if (is_colon && name_ == Name::kHeader && scheme_end == start) {
      if (is_any(word, "digest oauth aws aws4-hmac-sha256")) return read_line(start);
      if (is_one_of('=', word)) return read_line(start);
    }
    const bool may_be_prose =
        is_colon && !is_name_quoted && (name_ == Name::kToken || name_ == Name::kHeader) &&
        is_any(text_.substr(0, separator_).substr(skip_back(text_, separator_, is_word)),
               "token pass credential credentials cookie authorization");
    if (may_be_prose && scheme_end == start && word.size() < 16 && std::ranges::none_of(word, is_digit))
      return start;
    return add({start, end});
  }

  size_t read_until(size_t start, std::string_view stops) {
    return add({start, skip(text_, start, [stops](char c) { return !is_one_of(c, stops); })});
  }

 private:
  size_t add(Span value) {
    const Secret secret = secret_in_value(name_, text_.substr(value.start, value.size()), kinds_);
    if (!secret.is_empty())
      found_.push_back({{value.start + secret.start, value.start + secret.end}, secret.kind});
    return value.end;
  }

  // Whether the character is no more percent-encoded than the separator.
  bool is_delimiter(size_t at) const {
    return input_.depth(at) / Unescaped::kPercentDepth <= input_.depth(separator_) / Unescaped::kPercentDepth;
  }

  // A quote that is not inside a word.
  bool ends_string(size_t at) const { return is_quote(text_[at]) && !is_alnum(char_at(text_, at + 1)); }

  size_t closing_quote(size_t opening) const {
    const int depth = input_.depth(opening);
    size_t at = opening + 1;
    for (; at < text_.size(); ++at) {
      if (text_[at] == text_[opening] && input_.depth(at) <= depth) break;
      if (text_[at] == '"' && input_.depth(at) < depth) break;
    }
    return at;
  }

  // Up to the end of the line, or of the string that holds it. Quotes after `=` belong to the value.
  size_t read_line(size_t start) {
    size_t at = start;
    for (; at < text_.size() && !is_one_of(text_[at], "\r\n"); ++at) {
      if (text_[at] == '"' && text_[at - 1] == '=' && is_alnum(char_at(text_, at + 1))) {
        at = std::min(closing_quote(at), text_.size() - 1);
      } else if (ends_string(at) && is_delimiter(at)) {
        break;
      }
    }
    return add({start, at});
  }

  // A password may hold any punctuation, so `&`, `;` and `,` end it only where another pair or a space
  // follows.
  bool ends_word(size_t at) const {
    const char c = text_[at];
    if (is_space(c) || ends_string(at)) return is_delimiter(at);
    if (!is_one_of(c, "&;,") || !is_delimiter(at)) return false;
    const auto is_name = [](char part) { return is_word(part) || is_one_of(part, ".[]"); };
    const size_t end = skip(text_.substr(0, at + kMaxNameSize), at + 1, is_name);
    const char next = char_at(text_, end);
    return end == at + 1 ? is_space(next) || is_quote(next)
                         : next == '=' || next == ':' || (c == ';' && next == ' ');
  }

  size_t word_end(size_t start) const {
    size_t end = start;
    while (end < text_.size() && !ends_word(end)) ++end;
    // Brackets at the end close what is around the pair, unless the value opened them.
    const std::string_view word = text_.substr(start, end - start);
    int unopened = 0;
    for (const char c : word) unopened += is_one_of(c, ")]}") ? 1 : is_one_of(c, "([{") ? -1 : 0;
    for (; unopened > 0 && is_one_of(text_[end - 1], ")]}"); --unopened) --end;
    return end;
  }

  // Every string and number in a list or an object, but not the keys.
  size_t read_container(size_t at) {
    size_t depth = 0;
    do {
      const char c = text_[at];
      if (is_quote(c)) {
        const Span value{at + 1, closing_quote(at)};
        at = value.end + 1;
        if (char_at(text_, skip(text_, at, is_space)) != ':') add(value);
      } else if (is_word(c)) {
        at = add({at, skip(text_, at, [](char part) { return is_word(part) || is_one_of(part, ".+"); })});
      } else {
        if (c == '[' || c == '{') ++depth;
        if (c == ']' || c == '}') --depth;
        ++at;
      }
    } while (depth > 0 && at < text_.size());
    return at;
  }

  const Unescaped& input_;
  std::string_view text_ = input_.text();
  Name name_;
  size_t separator_;
  Kinds kinds_;
  std::vector<Secret>& found_;
};

bool is_wanted(Name name, Kinds kinds) {
  return name != Name::kOrdinary && kinds.has(name == Name::kSecurityCode ? Kind::kCard : Kind::kToken);
}

}  // namespace

Name classify_name(std::string_view text) {
  if (!text.empty() && is_digit(text.back())) text.remove_suffix(1);  // password2, cvv2
  if (text.size() < 3) return Name::kOrdinary;
  const size_t hash = tail_hash(text);
  if ((kTails[hash / 64] >> hash % 64 & 1) == 0) return Name::kOrdinary;
  for (const Ending& ending : kEndings) {
    if (ending.tail == hash && has_ending(text, ending)) return ending.name;
  }
  return Name::kOrdinary;
}

Secret secret_in_value(Name name, std::string_view value, Kinds kinds) {
  if (!is_wanted(name, kinds)) return {};
  if (name == Name::kSecurityCode) {
    const size_t digits = skip(value, 0, is_digit);
    return {{0, digits == 3 || digits == 4 ? digits : 0}, Kind::kCard};
  }
  if (name == Name::kDirectory && value.starts_with('/')) return {};
  const size_t start = after_scheme(value);
  if (is_any(value.substr(start), "null nil <nil> (null) none true false yes no - {")) return {};
  return {{start, value.size()}, Kind::kToken};
}

size_t find_in_pair(const Unescaped& input, size_t separator, Kinds kinds, std::vector<Secret>& found) {
  const std::string_view text = input.text();
  size_t name_end = skip_back(text, separator, is_blank);
  if (char_at(text, name_end - 1) == ']') --name_end;  // user[password]=
  const bool is_name_quoted = is_quote(char_at(text, name_end - 1));
  if (is_name_quoted) --name_end;
  const Name name = classify_name(text.substr(0, name_end));
  if (!is_wanted(name, kinds)) return separator;

  ValueReader reader(input, name, separator, kinds, found);
  const char c = text[separator];
  size_t start = separator + 1;
  const char before = char_at(text, skip_back(text, name_end, is_word) - 1);
  if (c == '>') return before == '<' ? reader.read_until(start, "<") : separator;
  // As in Secret::load and "/etc/passwd: no such file".
  if (c == ':' && (char_at(text, start) == ':' || (!is_name_quoted && before == '/'))) return separator;
  if (c == '=' && char_at(text, start) == '>') ++start;
  const size_t after_space = is_name_quoted ? skip(text, start, is_space) : skip(text, start, is_blank);
  // In `password= user=x` the value is empty.
  if (c == '=' && start == separator + 1 && after_space > start && name_end == separator &&
      char_at(text, skip(text, after_space, is_word)) == '=')
    return separator;
  return reader.read(after_space, is_name_quoted);
}

size_t find_in_flag(const Unescaped& input, size_t start, Kinds kinds, std::vector<Secret>& found) {
  const std::string_view text = input.text();
  const size_t end = skip(text, start, is_word);
  const Name name = classify_name(text.substr(0, end));
  if (!is_wanted(name, kinds) || char_at(text, end) != ' ' || char_at(text, end + 1) == '-') return end;
  return ValueReader(input, name, end, kinds, found).read(end + 1, false);
}

Span dsn_password(std::string_view text, size_t at) {
  constexpr size_t kMaxLoginSize = 256;
  if (!text.substr(at).starts_with("@tcp(") && !text.substr(at).starts_with("@unix(")) return {};
  const size_t first = at - std::min(at, kMaxLoginSize);
  const std::string_view before = text.substr(first, at - first);
  const size_t colon =
      before.find(':', skip_back(before, before.size(), [](char c) { return !is_space(c) && c != '"'; }));
  return colon == std::string_view::npos ? Span{} : Span{first + colon + 1, at};
}

Span url_password(const Unescaped& input, size_t colon) {
  const std::string_view text = input.text();
  const int depth = input.depth(colon) / Unescaped::kPercentDepth;
  const auto is = [&](size_t at, std::string_view set) {
    return at >= text.size() ||
           (is_one_of(text[at], set) && input.depth(at) / Unescaped::kPercentDepth <= depth);
  };
  size_t at = skip(text, colon + 3, [](char c) { return is_word(c) || c == '.'; });
  while (!is(at, ":/?#[ \t\r\n\"")) ++at;
  if (char_at(text, at) != ':') return {at, at};
  const size_t start = at + 1;
  at = skip(text, start, is_digit);
  if (at > start && is(at, "/?,")) return {at, at};  // a port
  // People leave `@` and `/` in passwords unencoded. So it ends at the last `@` before a host with a dot or a
  // port.
  size_t end = 0;
  bool has_host = false;
  for (; !is(at, has_host ? " \t\r\n\"/?," : " \t\r\n\""); ++at) {
    if (text[at] == '@') end = at;
    has_host = end != 0 && end != at && (has_host || text[at] == '.' || text[at] == ':');
  }
  return end == 0 ? Span{at, at} : Span{start, end};
}

}  // namespace rollway::masking

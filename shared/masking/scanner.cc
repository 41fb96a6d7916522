#include "shared/masking/scanner.h"

#include <bit>

#include "shared/json/byte_block.h"
#include "shared/masking/addresses.h"
#include "shared/masking/cards.h"
#include "shared/masking/characters.h"
#include "shared/masking/named_values.h"
#include "shared/masking/tokens.h"

namespace rollway::masking {
namespace {

constexpr size_t kBlockSize = sizeof(ByteBlock);
// The text is read in windows of this many bytes, with a bit for each. A word has room for one more block.
constexpr size_t kWindowSize = 64 - kBlockSize;

// One comparison for both ends: the range is moved to the lowest signed values.
[[gnu::always_inline]] inline ByteBlock in_range(ByteBlock bytes, char first, char last) {
  using Unsigned = uint8_t __attribute__((vector_size(kBlockSize)));
  const Unsigned moved = std::bit_cast<Unsigned>(bytes) + static_cast<uint8_t>(128 - first);
  return std::bit_cast<ByteBlock>(moved) < static_cast<int8_t>(last - first - 127);
}

// For each class of characters, where they are in the window. The lowest bits are the block before the
// window, so `bits << n` tells what stands n bytes earlier, for n up to 16.
struct Classes {
  [[gnu::always_inline]] void start_window() {
    const auto shift = [](auto&... bits) { ((bits >>= kWindowSize), ...); };
    shift(digit, word, dash, dot, colon, sign, space, letter_b);
  }

  // Adds a block at this offset in the window, without its first `skipped` bytes.
  [[gnu::always_inline]] void add(ByteBlock bytes, size_t offset, size_t skipped = 0) {
    const auto push = [=](uint64_t& bits, ByteBlock truths) {
      bits |= uint64_t{bits_of(truths) >> skipped} << (kBlockSize + offset);
    };
    const ByteBlock lower = bytes | 0x20;
    const ByteBlock is_digit = in_range(bytes, '0', '9');
    const ByteBlock is_dash = bytes == '-';
    push(digit, is_digit);
    push(word, is_digit | is_dash | (bytes == '_') | in_range(lower, 'a', 'z'));
    push(dash, is_dash);
    push(dot, bytes == '.');
    push(colon, bytes == ':');
    push(sign, in_range(bytes, '=', '@'));  // with `>` and `?`
    push(space, (bytes == ' ') | (bytes == '+'));
    push(letter_b, lower == 'b');
    escapes |= (bytes == '\\') | (bytes == '%') | (bytes == Unescaped::kEscape);
    static_assert((Unescaped::kLatinLead | 0x20) == Unescaped::kPunctuationLead);
    escapes |= lower == static_cast<int8_t>(Unescaped::kPunctuationLead);
  }

  uint64_t digit = 0;
  uint64_t word = 0;
  uint64_t dash = 0;
  uint64_t dot = 0;
  uint64_t colon = 0;
  uint64_t sign = 0;
  uint64_t space = 0;
  uint64_t letter_b = 0;
  ByteBlock escapes{};  // not zero once the text has had a character that may start one
};

// Where a run of at least `Length` bits has reached that length. `Length` is a power of two.
template <size_t Length>
uint64_t runs(uint64_t bits) {
  if constexpr (Length > 2) bits = runs<Length / 2>(bits);
  return bits & bits << Length / 2;
}

// One pass over a text. Bit patterns pick the few places where a secret can be, and only those are read.
class Scanner {
 public:
  Scanner(const Unescaped& input, Kinds kinds, std::vector<Secret>& found)
      : input_(input), kinds_(kinds), found_(found) {}

  // With `stops_at_escape`, returns false as soon as it meets what may be one.
  bool scan(bool stops_at_escape) {
    Classes classes;
    for (size_t window = 0; window < text_.size(); window += kWindowSize) {
      read_window(classes, window);
      if (stops_at_escape && bits_of(classes.escapes) != 0) return false;
      check_window(classes, window);
    }
    return true;
  }

 private:
  [[gnu::always_inline]] void read_window(Classes& classes, size_t window) const {
    const char* const start = text_.data() + window;
    const size_t size = text_.size() - window;
    classes.start_window();
    if (size >= kBlockSize) classes.add(load_word<ByteBlock>(start), 0);
    if (size >= 2 * kBlockSize) classes.add(load_word<ByteBlock>(start + kBlockSize), kBlockSize);
    if (size >= kWindowSize) return classes.add(load_word<ByteBlock>(start + 2 * kBlockSize), 2 * kBlockSize);
    // The last block overlaps the one before it, or is padded in front.
    const size_t rest = size % kBlockSize;
    std::array<char, kBlockSize> padded{};
    const char* last = padded.data();
    if (text_.size() >= kBlockSize) {
      last = start + size - kBlockSize;
    } else {
      std::memcpy(padded.data() + kBlockSize - rest, start, rest);
    }
    classes.add(load_word<ByteBlock>(last), size - rest, kBlockSize - rest);
  }

  [[gnu::always_inline]] void check_window(const Classes& is, size_t window) {
    const auto for_each = [this, window](uint64_t bits, void (Scanner::*check)(size_t)) {
      for (bits >>= kBlockSize; bits != 0; bits &= bits - 1) (this->*check)(window + std::countr_zero(bits));
    };
    // The ninth character of a number that starts with 4 digits, any one character and 4 more digits.
    const uint64_t four_digits = runs<4>(is.digit);
    for_each(four_digits & four_digits << 5 & ~(is.digit << 9), &Scanner::check_card);

    if (kinds_.has(Kind::kIp)) {
      const uint64_t dots = is.dot & is.digit << 1;
      const auto next_dots = [&](uint64_t last) {
        return dots & (last << 2 | (is.digit << 2 & (last << 3 | (is.digit << 3 & last << 4))));
      };
      for_each(next_dots(next_dots(dots)), &Scanner::check_ipv4);
      // Two colons side by side, or four in a row with a group between each two. A time has fewer.
      const auto next_colons = [&](uint64_t last) {
        return is.colon & (last << 2 | last << 3 | last << 4 | last << 5);
      };
      for_each((is.colon & is.colon << 1) | next_colons(next_colons(next_colons(is.colon))),
               &Scanner::check_ipv6);
    }

    for_each(is.sign | (is.colon & ~(runs<2>(is.digit) << 1)), &Scanner::check_sign);
    for_each(is.word & ~is.dash & runs<2>(is.dash) << 1, &Scanner::check_dashes);
    if (kinds_.has(Kind::kToken)) {
      for_each(runs<kMinKeyRun>(is.word) & ~(is.word << kMinKeyRun), &Scanner::check_key);
      // After a word of five or six letters that starts as Basic and Bearer do.
      const uint64_t initials = is.letter_b & ~(is.word << 1);
      for_each(is.space & runs<4>(is.word) << 1 & (initials << 5 | initials << 6), &Scanner::check_scheme);
    }
  }

  // Returns the end.
  size_t add(Span span, Kind kind) {
    if (!span.is_empty()) found_.push_back({span, kind});
    return span.end;
  }

  void check_card(size_t ninth) {
    if (kinds_.has(Kind::kCard)) add(card_at(text_, ninth - 8), Kind::kCard);
  }

  void check_ipv4(size_t dot) { add(ipv4_at(text_, dot), Kind::kIp); }

  void check_ipv6(size_t colon) {
    if (colon < ipv6_end_) return;
    const Span candidate = ipv6_candidate(text_, colon);
    ipv6_end_ = candidate.end;
    add(ipv6_in(text_, candidate), Kind::kIp);
  }

  void check_sign(size_t at) {
    if (text_[at] == '@') {
      if (kinds_.has(Kind::kToken) && at != password_end_) add(dsn_password(text_, at), Kind::kToken);
      if (kinds_.has(Kind::kEmail) && at != password_end_) add(email_at(text_, at), Kind::kEmail);
    } else if (text_[at] == ':' && char_at(text_, at + 1) == '/' && char_at(text_, at + 2) == '/') {
      if (!kinds_.has(Kind::kToken) || at < url_end_) return;
      const Span password = url_password(input_, at);
      url_end_ = add(password, Kind::kToken);
      if (!password.is_empty()) password_end_ = password.end;
    } else if (at >= value_end_ && text_[at] != '?') {
      value_end_ = find_in_pair(input_, at, kinds_, found_);
    }
  }

  void check_dashes(size_t after) {
    if (text_[after] == 'B' && kinds_.has(Kind::kToken)) add(private_key_at(text_, after), Kind::kToken);
    if (after >= value_end_ && !is_word(char_at(text_, after - 3)))
      value_end_ = find_in_flag(input_, after, kinds_, found_);
  }

  void check_key(size_t last) {
    if (last >= key_end_) key_end_ = add(key_in(text_, last + 1 - kMinKeyRun), Kind::kToken);
  }

  void check_scheme(size_t space) {
    if (space < credentials_end_) return;
    credentials_end_ = add(credentials_after(text_, space), Kind::kToken);
  }

  const Unescaped& input_;
  std::string_view text_ = input_.text();
  Kinds kinds_;
  std::vector<Secret>& found_;
  // How far each check has read. It does not start again before that, which keeps the work linear.
  size_t ipv6_end_ = 0;
  size_t url_end_ = 0;
  size_t value_end_ = 0;
  size_t key_end_ = 0;
  size_t credentials_end_ = 0;
  // The `@` after a URL's password, which is not that of an email address.
  size_t password_end_ = std::string_view::npos;
};

}  // namespace

void find_secrets(std::string_view raw, Kinds kinds, Unescaped& input, std::vector<Secret>& found) {
  input.reset(raw);
  found.clear();
  if (Scanner(input, kinds, found).scan(true)) return;
  input.decode();
  found.clear();
  Scanner(input, kinds, found).scan(false);
}

}  // namespace rollway::masking

#include "shared/deserializers/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::deserializers {
namespace {

constexpr auto kFailed = static_cast<size_t>(-1);
constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

bool is_open(iconv_t converter) { return reinterpret_cast<intptr_t>(converter) != -1; }

// Converts from the front of `in`, and returns the errno that stopped it, or 0.
int convert(iconv_t converter, std::string_view& in, char*& out, const char* out_end) {
  char* next = const_cast<char*>(in.data());
  size_t left = in.size();
  size_t room = out_end - out;
  const size_t result = ::iconv(converter, &next, &left, &out, &room);
  in = {next, left};
  return result == kFailed ? errno : 0;
}

}  // namespace

std::string iconv_name(const std::string& name) {
  // iconv's own Shift_JIS has a yen sign for the backslash and an overline for the tilde.
  constexpr auto kCp932 = std::to_array<std::string_view>(
      {"shiftjis", "sjis", "xsjis", "mskanji", "csshiftjis", "ms932", "windows932", "windows31j"});
  const std::string plain = replace_all(replace_all(lower(name), "-", ""), "_", "");
  return std::ranges::find(kCp932, plain) != kCp932.end() ? "CP932" : name;
}

std::string_view encoding_by_mark(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ? "UTF-16" : "";
}

void Encoding::Close::operator()(void* converter) const { ::iconv_close(converter); }

Encoding::Encoding(const std::string& name) {
  const std::string plain = replace_all(lower(name), "-", "");
  if (plain == "utf16" || plain == "ucs2" || plain == "unicode") {
    orders_ = {open("UTF-16LE"), open("UTF-16BE")};
  } else if (plain == "utf32") {
    orders_ = {open("UTF-32LE"), open("UTF-32BE")};
  } else {
    orders_[0] = open(iconv_name(name));
  }
}

Encoding::Order Encoding::open(const std::string& name) {
  const auto between = [&](const char* to, const char* from) {
    // To iconv an empty name is the locale's, and what follows a slash would hide invalid bytes.
    const bool is_plain = !name.empty() && name.find('/') == std::string::npos;
    iconv_t converter = is_plain ? ::iconv_open(to, from) : nullptr;
    if (!is_plain || !is_open(converter)) {
      throw Error("iconv knows no encoding {}; `iconv -l` lists them, such as GBK, UTF-16LE and ISO-8859-1",
                  quote(name));
    }
    return Converter(converter);
  };
  Order order{between("UTF-8", name.c_str()), ""};

  // The first newline may come with a byte order mark or an escape sequence, and the second is bare.
  const Converter encoder = between(name.c_str(), "UTF-8");
  for (int round = 0; round < 2; ++round) {
    std::array<char, 16> bytes{};
    std::string_view in = "\n";
    char* end = bytes.data();
    if (convert(encoder.get(), in, end, bytes.data() + bytes.size()) != 0) {
      throw Error("the encoding {} has no newline", quote(name));
    }
    order.newline.assign(bytes.data(), end);
  }
  return order;
}

std::string_view Encoding::decode(std::string_view line, bool is_big_endian, Arena& arena,
                                  int64_t& replaced) {
  const Order& chosen = order(is_big_endian);
  iconv_t converter = chosen.converter.get();
  // A byte usually becomes at most three. In a few encodings it stands for several characters.
  for (size_t room = 3 * line.size() + 8;; room *= 4) {
    char* const start = arena.allocate(room);
    char* const end = start + room;
    char* out = start;
    std::string_view in = line;
    uint64_t invalid = 0;
    ::iconv(converter, nullptr, nullptr, nullptr, nullptr);
    while (!in.empty()) {
      const int failure = convert(converter, in, out, end);
      if (failure == 0 || failure == E2BIG || out + kReplacement.size() > end) break;
      out = std::copy(kReplacement.begin(), kReplacement.end(), out);
      in.remove_prefix(std::min(chosen.newline.size(), in.size()));
      ++invalid;
    }
    // Some converters keep back the last character, in case an accent follows.
    size_t left = end - out;
    if (!in.empty() || ::iconv(converter, nullptr, nullptr, &out, &left) == kFailed) continue;
    arena.shrink(end, out);
    replaced += invalid;
    return {start, static_cast<size_t>(out - start)};
  }
}

}  // namespace rollway::deserializers

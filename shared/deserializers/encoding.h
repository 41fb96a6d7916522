#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "shared/event/arena.h"

namespace rollway::deserializers {

// What iconv calls the encoding that other programs mean by this name.
std::string iconv_name(const std::string& name);

// "UTF-16" or "UTF-32" if `start`, the first bytes of some text, is that byte order mark. Otherwise "".
std::string_view encoding_by_mark(std::string_view start);
constexpr size_t kMaxMarkSize = 4;

// Converts lines of a declared encoding to UTF-8, through iconv. For one thread.
//
// "UTF-16", "UCS-2" and "UTF-32" leave the byte order to each file's mark, so the caller says with
// `is_big_endian` what it found there. Every other encoding ignores that.
class Encoding {
 public:
  // Throws Error for a name that iconv does not know.
  explicit Encoding(const std::string& name);

  bool needs_mark() const { return orders_[1].converter != nullptr; }
  // One code unit, as the file holds it.
  const std::string& newline(bool is_big_endian) const { return order(is_big_endian).newline; }

  // Each invalid sequence becomes U+FFFD and is counted in `replaced`.
  std::string_view decode(std::string_view line, bool is_big_endian, Arena& arena, int64_t& replaced);

 private:
  struct Close {
    void operator()(void* converter) const;
  };
  using Converter = std::unique_ptr<void, Close>;

  struct Order {
    Converter converter;
    std::string newline;
  };

  static Order open(const std::string& name);
  const Order& order(bool is_big_endian) const { return orders_[is_big_endian && needs_mark() ? 1 : 0]; }

  std::array<Order, 2> orders_;
};

}  // namespace rollway::deserializers

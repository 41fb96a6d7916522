#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/value.h"
#include "shared/text/civil_time.h"
#include "shared/text/zone.h"

namespace rollway::text {

// A way to write a time: `iso8601`, `unix`, `unix_ms`, `unix_us`, `unix_ns`, a Java pattern such as
// "yyyy-MM-dd HH:mm:ss,SSS", or a strftime pattern. Names are English. It never changes, and any thread
// may use it.
class TimeFormat {
 public:
  // Throws Error.
  explicit TimeFormat(std::string_view format);

  // The time, if all of `text` is one. `zone` applies where it gives no offset, and says what an
  // abbreviation such as CET means. A missing date is today's, and a missing year the one that puts the time
  // nearest before `now`, which is in milliseconds since 1970.
  std::optional<EpochTime> parse(std::string_view text, const Zone& zone, int64_t now) const;

  // A whole number for the `unix` formats, and otherwise text. `iso8601` has 3, 6 or 9 digits of fraction:
  // the fewest that lose nothing.
  Value write(EpochTime time, const Zone& zone, Arena& arena) const;

 private:
  // A pattern letter and how often it is repeated, or with a count of 0 a literal character.
  struct Token {
    char letter;
    size_t count;
  };
  struct Parts;

  // These add tokens. `format` is for messages.
  void compile(std::string_view pattern, std::string_view format);
  void compile_strftime(std::string_view format);

  static bool read_iso(std::string_view text, Parts& parts);
  bool read_pattern(std::string_view text, Parts& parts) const;
  bool read_token(size_t index, std::string_view& text, Parts& parts) const;
  std::optional<EpochTime> resolve(Parts& parts, const Zone& zone, int64_t now) const;
  static char* write_token(Token token, const CivilTime& time, char* out);

  std::vector<Token> tokens_;
  bool is_iso_ = false;
  // For the `unix` formats: the power of ten that makes milliseconds of the number.
  std::optional<int> unix_scale_;
  bool has_year_ = false;
  bool has_day_ = false;
};

}  // namespace rollway::text

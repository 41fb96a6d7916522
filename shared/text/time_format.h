#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/value.h"
#include "shared/text/civil_time.h"
#include "shared/text/zone.h"

namespace rollway {

// A way to write a time: `iso8601`, `unix`, `unix_ms`, `unix_us`, `unix_ns`, a Java pattern such as
// "yyyy-MM-dd HH:mm:ss,SSS", or a strftime pattern. Names are English. It never changes, and any thread
// may use it.
class TimeFormat {
 public:
  // Throws Error.
  explicit TimeFormat(std::string_view format);

  // Milliseconds since 1970, if all of `text` is such a time. `zone` applies where it gives no offset.
  // A missing date is today's, and a missing year the one that puts the time nearest before `now`.
  std::optional<int64_t> parse(std::string_view text, const Zone& zone, int64_t now) const;

  // A number for the `unix` formats, and otherwise text.
  Value write(int64_t epoch_millis, const Zone& zone, Arena& arena) const;

 private:
  // A pattern letter and how often it is repeated, or with a count of 0 a literal character.
  struct Token {
    char letter;
    size_t count;
  };

  void compile(std::string_view pattern, std::string_view format);
  std::optional<CivilTime> parse_pattern(std::string_view text) const;
  static char* write_token(Token token, const CivilTime& time, char* out);

  std::vector<Token> tokens_;
  bool is_iso_ = false;
  // For the `unix` formats: the power of ten that makes milliseconds of the number.
  std::optional<int> unix_scale_;
  bool has_year_ = false;
  bool has_day_ = false;
};

}  // namespace rollway

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace rollway::sources {

// Cuts a stream into lines or syslog messages. Its caller never has to buffer more than the limit.
class Framer {
 public:
  enum class Style {
    kLines,
    // RFC 6587: each message follows its length, or ends at a line feed. Some libraries end it with a NUL.
    kSyslog,
  };

  struct Message {
    std::string_view text;      // without its framing
    bool is_truncated = false;  // it was longer than the limit, and the rest will be skipped
  };

  explicit Framer(Style style) : style_(style) {}

  // Takes the next message from the front of `input`, or gives nullopt if more is needed.
  // At the end of the stream, what is left is a message too.
  std::optional<Message> next(std::string_view& input, size_t limit, bool is_at_end);

 private:
  size_t find_end(std::string_view input) const;
  bool skip_excess(std::string_view& input);
  std::optional<Message> next_line(std::string_view& input, size_t limit, bool is_at_end);

  Style style_;
  bool is_at_start_ = true;
  bool skips_line_ = false;
  size_t skips_bytes_ = 0;
};

}  // namespace rollway::sources

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/event/batch.h"
#include "shared/json/json.h"

// Tells errors from other events, so that no suggested step drops them. All of this is pure.
namespace rollway::commands {

enum class Level { kDebug, kInfo, kWarning, kError };

// For "INFO", "err", "Fatal" and the like.
std::optional<Level> level_of_word(std::string_view word);

// The text of an event that a person reads.
struct Message {
  std::string_view field;  // "" for the body
  std::string_view text;
};

// The body. For parsed JSON, or an event without a body, a field such as `message` or `msg` if there is one.
Message message_of(const Event& event);

// If the event is an error, a condition that holds for it and for others like it. An error has such a level
// in a field or in its first line, or an HTTP status of 500 or more. Without any level, words such as
// "failed" count.
std::optional<Json> error_condition(const Event& event);

// Whether a field of this name usually holds an event's message, level, status or time.
bool is_essential_field(std::string_view name);

}  // namespace rollway::commands

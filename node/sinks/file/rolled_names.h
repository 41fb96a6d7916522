#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The names of rolled files. `suffix` is that of the file's compression, such as ".gz", or "". No I/O.
namespace rollway::sinks::file {

// The path without that suffix, if it has it. Each rolled name starts with this.
std::string_view stem_of(std::string_view path, std::string_view suffix);

// "events.log.20240506T070809.123Z", and "events.log.20240506T070809.123Z.gz" for "events.log.gz".
std::string rolled_name(std::string_view path, int64_t time, std::string_view suffix);

// If `other` is a rolled name of `name`, with that suffix or with none: its time, as text that sorts.
std::optional<std::string> roll_time_of(std::string_view other, std::string_view name,
                                        std::string_view suffix);

}  // namespace rollway::sinks::file

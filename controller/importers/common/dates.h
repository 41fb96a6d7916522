#pragma once

#include <string>
#include <string_view>

#include "controller/importers/common/settings.h"

namespace rollway::importers {

// Whose pattern letters: Joda-Time's, or those of Java's SimpleDateFormat.
enum class DateLetters { kJoda, kSimple };

// The pattern as a Rollway time format. Throws Error for a letter that has no equivalent.
std::string translate_date_pattern(std::string_view pattern, DateLetters letters);

// The same for a pattern that parses dates, in the setting `key`. Notes where Rollway reads differently.
std::string import_date_pattern(const Settings& settings, std::string_view key, std::string_view pattern,
                                DateLetters letters);

// A Go layout such as "2006-01-02 15:04:05", as the formats that together read what it reads.
Strings translate_go_layout(std::string_view layout);

// Java's name for a zone, such as "GMT+8", as Rollway's.
std::string translate_zone(std::string_view name);

}  // namespace rollway::importers

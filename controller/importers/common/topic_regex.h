#pragma once

#include <string>
#include <string_view>

namespace rollway::importers {

// Java's pattern for the whole name of a Kafka topic, as the POSIX extended regex that librdkafka takes.
// Throws Error for a pattern that is wrong, or that has no equivalent.
std::string translate_topic_regex(std::string_view pattern);

}  // namespace rollway::importers

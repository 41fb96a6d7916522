#pragma once

#include <string_view>

namespace rollway::catalog {

// Kafka's rule for the name of a topic.
bool is_topic_name(std::string_view text);
constexpr std::string_view kTopicRule = "use 1 to 249 letters, digits, '.', '_' and '-'";

}  // namespace rollway::catalog

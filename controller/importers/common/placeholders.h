#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rollway::importers {

// Filebeat's and Logstash's %{field} and %{+yyyy.MM.dd}, as a Rollway template. `field_of` translates what
// stands between the braces of a field. Throws Error.
std::string translate_template(std::string_view text,
                               const std::function<std::string(const std::string&)>& field_of);

}  // namespace rollway::importers

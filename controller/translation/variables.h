#pragma once

#include <string>
#include <string_view>

#include "controller/translation/report.h"

namespace rollway::importing {

// Filebeat's and Logstash's ${NAME} and ${NAME:default}, as references that the node resolves.
std::string translate_variables(std::string_view text, uint32_t line, const Report& report);

}  // namespace rollway::importing

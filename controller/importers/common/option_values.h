#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "controller/importers/common/config_text.h"
#include "shared/json/json.h"

// Writes the values of a topology's options. A null result means that the option is not given.
namespace rollway::importers {

inline Json only_if(bool is_given, const Json& value) { return is_given ? value : Json(); }
inline Json if_any(const Json& list) { return only_if(!list.is_empty(), list); }
// One text stands alone, without a list around it.
inline Json one_or_list(const Strings& texts) { return texts.size() == 1 ? Json(texts[0]) : if_any(texts); }

// Exact, in the largest unit that divides it.
Json size_of(std::optional<int64_t> bytes);
Json duration_of(std::optional<int64_t> count, int64_t unit_millis = 1);
// Null for UTF-8, which needs no conversion.
Json encoding_of(std::string_view charset);
constexpr std::string_view kNoConversion = "Rollway does not convert this text; it keeps the bytes as sent";

std::string address_of(std::string_view host, std::string_view port);
// "host" or "host:port", with the port filled in.
std::string with_port(std::string_view address, std::string_view port);
// The nearest legal name for a component.
std::string as_name(std::string_view text);

}  // namespace rollway::importers

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollway::protocols::aws {

// The text of the first element of this name, with XML's five entities and ASCII references decoded. It is
// enough for the responses of S3 and STS, whose values are in plain elements without attributes.
std::optional<std::string> xml_text(std::string_view document, std::string_view name);

// For a message: the status, and the error's code and text as one line, such as
// "403 AccessDenied (Access Denied)". It leaves out the other elements, which can quote the request.
std::string describe_error(int status, std::string_view document);

}  // namespace rollway::protocols::aws

#pragma once

#include <string>

#include "node/net/http/request_reader.h"

// The body of a request that a server has read. These throw HttpError, or Error for damaged data.
namespace rollway::net {

// Checks that the head gives the body a length, and only compressions that can be undone.
void check_body_headers(const HttpRequest& request);

// Takes the body out of the request, with its Content-Encoding and Transfer-Encoding undone.
std::string take_decompressed_body(HttpRequest& request, size_t limit);

HttpError body_too_large(size_t limit);

}  // namespace rollway::net

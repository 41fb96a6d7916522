#pragma once

#include <memory>
#include <string_view>

#include "node/net/http/request_reader.h"
#include "shared/event/batch.h"

namespace rollway::sources::http {

// Throws HttpError if the head shows that the body cannot be read as it was meant.
void check_head(const net::HttpRequest& request);

// All the events of a request, or none: throws HttpError for the first thing that is wrong.
// `format` is the source's option, and `limit` bounds the body once it is expanded.
std::unique_ptr<Batch> read_posted_events(net::HttpRequest request, std::string_view format, size_t limit);

net::HttpError body_too_large(size_t limit);

}  // namespace rollway::sources::http

#pragma once

#include <memory>

#include "node/net/http/request_reader.h"
#include "shared/catalog/sources/http.h"
#include "shared/event/batch.h"

namespace rollway::sources::http {

using Format = catalog::sources::HttpOptions::Format;

// Throws HttpError if the head declares a body that the source cannot read.
void check_head(const net::HttpRequest& request);

// All the events of a request, or none: throws HttpError for the first thing that is wrong.
// `limit` bounds the decompressed body, and a multiple of it the memory of the values in its JSON.
std::unique_ptr<Batch> read_posted_events(net::HttpRequest request, Format format, size_t limit);

}  // namespace rollway::sources::http

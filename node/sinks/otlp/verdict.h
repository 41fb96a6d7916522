#pragma once

#include "node/sinks/requests/request_format.h"
#include "shared/status/rehearsal.h"

namespace rollway::sinks::otlp {

// What the response to an export request with this many records means.
requests::Judgement judge_export(const net::HttpResponse& response, size_t events);

// The same for an empty request.
status::Probe judge_probe(const net::HttpResponse& response);

}  // namespace rollway::sinks::otlp

#pragma once

#include "node/sinks/common/dry_run.h"
#include "node/sinks/requests/request_format.h"

// What the answers of the `_bulk` API mean. All of this is pure.
namespace rollway::sinks::elasticsearch {

// `creates`: the request's action is `create`, so a conflict means that the document is there already.
requests::Judgement judge_bulk(const net::HttpResponse& response, size_t events, bool creates);

// For a request without a body.
Probe judge_empty_bulk(const net::HttpResponse& response);

}  // namespace rollway::sinks::elasticsearch

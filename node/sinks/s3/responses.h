#pragma once

#include "node/sinks/objects/object_store.h"
#include "node/sinks/s3/requests.h"

namespace rollway::sinks::s3 {

// What the response to put_object() means. The detail does not quote the key, which holds values of fields.
objects::UploadResult judge_upload(const net::HttpResponse& response, const Bucket& bucket);

// What the response to put_mismatched_object() means. `is_real_prefix` says that objects get the prefix of
// its key. Otherwise a policy might deny that key and still allow theirs.
SinkDryRun::Probe judge_check(const net::HttpResponse& response, const Bucket& bucket, bool is_real_prefix);

// What the response to list_no_objects() shows to be wrong with the credentials or the bucket. The sink
// needs no right to that request, so a denial is no fault.
std::optional<std::string> find_bucket_fault(const net::HttpResponse& response, const Bucket& bucket);

// Whether the store has found no fault with the request, but perhaps for its digests.
bool is_understood(const net::HttpResponse& response);

}  // namespace rollway::sinks::s3

// An encoded batch. Its checksum is mended first, so that mutations reach the payload.

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/units.h"
#include "shared/json/json.h"
#include "shared/wire/batch_encoding.h"
#include "shared/wire/bytes.h"
#include "shared/wire/layout.h"
#include "tests/fuzz/target.h"

namespace rollway {

std::vector<std::string> fuzz_seeds() {
  Batch batch;
  batch.origin = 7;
  const std::string body(100, 'x');
  for (const char* fields :
       {R"({"a": {"b": [1, -2.5e3, null, true]}, "c": "d"})", R"({"a": {"b": 1}, "c": "d"})"}) {
    batch.events.push_back(
        {body, Value::of_json(Json::parse(fields), batch.arena), 200 * batch.events.size()});
  }
  batch.events.emplace_back();
  std::vector<std::string> seeds(2);
  wire::encode_batch(batch, wire::Compression::kNone, seeds[0]);
  wire::encode_batch(batch, wire::Compression::kLz4, seeds[1]);
  return seeds;
}

void fuzz(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() >= wire::kBatchHeaderSize) {
    const uint64_t seed = checksum(input.substr(0, wire::kChecksumOffset));
    wire::store_fixed(checksum(input.substr(wire::kBatchHeaderSize), seed), &bytes[wire::kChecksumOffset]);
  }
  const auto batch = wire::decode_batch(bytes, kMiB);
  ROLLWAY_CHECK(wire::weigh_batch(*batch) <= kMiB);

  // What one node takes, the next must take too.
  std::string again;
  wire::encode_batch(*batch, wire::Compression::kLz4, again);
  try {
    ROLLWAY_CHECK(wire::weigh_batch(*wire::decode_batch(again, kMiB)) == wire::weigh_batch(*batch));
  } catch (const Error& error) {
    broken_invariant(error.what(), __FILE__, __LINE__);
  }
}

}  // namespace rollway

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

// The one binary form of a batch, on disk and between nodes: see schemas/batch.md. An encoded batch
// carries its own length, version and checksum. All of this is pure, and any thread may use it.
//
// A `limit` bounds a batch's weight: its size with nothing compressed and nothing shared between events.
// That also bounds the encoded size, the memory that decoding takes, and what a codec can make of it.
namespace rollway::wire {

enum class Compression : uint8_t { kNone, kLz4 };

constexpr size_t kBatchHeaderSize = 32;
// The format's own bound on the encoded size and on memory, whatever the limit.
constexpr size_t kMaxEncodedBatchSize = size_t{1} << 30;

struct BatchHeader {
  size_t encoded_size = 0;  // with the header
  size_t memory = 0;        // what decoding allocates for the events
  size_t events = 0;
};

// Appends the batch to `out`, uncompressed if compression gains nothing.
// Throws Error beyond kMaxEncodedBatchSize.
void encode_batch(const Batch& batch, Compression compression, std::string& out);

// Checks the first kBatchHeaderSize bytes, so that a reader can refuse or budget before it has the rest.
// Throws Error for foreign bytes, a newer version, or sizes past `limit`.
BatchHeader read_batch_header(std::string_view bytes, size_t limit);

// Decodes exactly one batch from untrusted bytes. The result owns its memory. Throws Error.
std::unique_ptr<Batch> decode_batch(std::string_view bytes, size_t limit);

size_t weigh_batch(const Batch& batch);

// The batch itself if a reader with this limit accepts it, else consecutive parts that it does.
// An event that is too heavy by itself is alone in its part, which weigh_batch() tells.
std::vector<BatchPtr> split_batch(const BatchPtr& batch, size_t limit);

}  // namespace rollway::wire

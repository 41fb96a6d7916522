#include "node/sinks/objects/object_body.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/base/random.h"

namespace rollway::sinks::objects {
namespace {

// Calls `visit` with each intact batch of the piece, for as long as it returns true. Returns how far it has
// come.
uint32_t for_each_batch(const Piece& piece, size_t& damaged, const std::function<bool(BatchPtr)>& visit) {
  const std::vector<Chunk>& chunks = piece.object->chunks;
  const auto end_of = [](const Chunk& chunk) { return chunk.first_event + chunk.events; };
  for (auto chunk = std::ranges::upper_bound(chunks, piece.first, {}, end_of);
       chunk != chunks.end() && chunk->first_event < piece.end; ++chunk) {
    const uint32_t end = std::min(end_of(*chunk), piece.end);
    BatchPtr batch = read_chunk(piece.folder, *chunk, piece.first, piece.end);
    if (!batch) {
      damaged += end - std::max(chunk->first_event, piece.first);
    } else if (!visit(std::move(batch))) {
      return end;
    }
  }
  return piece.end;
}

// Collects a body in memory, and moves it to a file once it is large.
class BodyWriter {
 public:
  BodyWriter(const std::string& folder, bool may_use_file, bool hashes)
      : folder_(folder), may_use_file_(may_use_file) {
    if (hashes) hash_.emplace();
  }

  // Call it after each addition to `bytes`. Returns false if the file cannot be written.
  bool spill() { return bytes.size() <= kMaxBodyInMemory || !may_use_file_ || write_file(); }

  std::optional<net::HttpBody> finish() {
    if (body_.file && !write_file()) return std::nullopt;
    if (hash_) hash_->add(bytes);
    if (!body_.file) body_ = net::HttpBody::of(std::move(bytes));
    if (hash_) body_.sha256 = hash_->finish();
    return body_;
  }

  std::string bytes;

 private:
  bool write_file() {
    try {
      const std::string path = fmt::format("{}/{}.tmp", folder_, body_.file ? "" : random_token(8));
      if (!body_.file) {
        body_.file = std::make_shared<const Fd>(open_file(path, O_RDWR | O_CREAT | O_EXCL));
        ::unlink(path.c_str());
      }
      write_all(*body_.file, bytes, path);
    } catch (const Error&) {
      return false;
    }
    if (hash_) hash_->add(bytes);
    body_.size += bytes.size();
    bytes.clear();
    return true;
  }

  const std::string& folder_;
  const bool may_use_file_;
  std::optional<Sha256> hash_;
  net::HttpBody body_;
};

}  // namespace

EncodedPiece encode_piece(const Piece& piece, ObjectEncoder& encoder, bool hashes,
                          const std::atomic<bool>& is_cancelled) {
  EncodedPiece encoded;
  BodyWriter writer(piece.folder, piece.end - piece.first > 1, hashes);
  for_each_batch(piece, encoded.damaged, [&](const BatchPtr& batch) {
    encoder.add(*batch, writer.bytes);
    encoded.events += batch->events.size();
    encoded.lacks_space = !writer.spill();
    return !encoded.lacks_space && !is_cancelled;
  });
  encoder.finish(writer.bytes);
  const std::optional<net::HttpBody> body = encoded.lacks_space ? std::nullopt : writer.finish();
  encoded.lacks_space = !body;
  encoded.body = body.value_or(net::HttpBody());
  return encoded;
}

ReadPiece read_piece(const Piece& piece) {
  ReadPiece read;
  size_t bytes = 0;
  read.end = for_each_batch(piece, read.damaged, [&](BatchPtr batch) {
    bytes += read.batches.emplace_back(std::move(batch))->footprint();
    return bytes < kMiB;
  });
  return read;
}

}  // namespace rollway::sinks::objects

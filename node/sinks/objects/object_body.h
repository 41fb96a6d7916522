#pragma once

#include <atomic>

#include "node/sinks/objects/object_store.h"
#include "node/sinks/objects/staged_object.h"
#include "shared/base/units.h"

// Reads staged events back. Calls block, and throw Error if a file cannot be read. Any thread may call them.
namespace rollway::sinks::objects {

// Some events of an object.
struct Piece {
  std::string folder;
  std::shared_ptr<const StagedObject> object;
  uint32_t first = 0;
  uint32_t end = 0;
};

// A larger body of several events goes into a file.
constexpr size_t kMaxBodyInMemory = 512 * kKiB;

struct EncodedPiece {
  net::HttpBody body;
  bool lacks_space = false;  // there is no body, because its file could not be written
  size_t events = 0;
  size_t damaged = 0;  // events that could not be read, and are lost
};

// The body's file is in the piece's folder, and has no name. It returns early once `is_cancelled` is set.
EncodedPiece encode_piece(const Piece& piece, ObjectEncoder& encoder, bool hashes,
                          const std::atomic<bool>& is_cancelled);

struct ReadPiece {
  std::vector<BatchPtr> batches;
  uint32_t end = 0;  // how far it has read
  size_t damaged = 0;
};

// The piece's first events: about a mebibyte of them.
ReadPiece read_piece(const Piece& piece);

}  // namespace rollway::sinks::objects

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "node/protocols/lumberjack/protocol.h"

namespace rollway::sources::lumberjack {

using protocols::lumberjack::FrameType;

struct Frame {
  FrameType type = FrameType::kNone;  // kNone reports a step of work on a compressed frame
  uint32_t number = 0;
  // A document, or keys and values in turn, each after its length.
  std::string_view payload;
};

// Cuts a client's bytes into frames. It expands compressed ones as it goes, so however large a window
// is, it holds only one event of it.
class FrameReader {
 public:
  explicit FrameReader(int depth = 0);
  ~FrameReader();

  // Takes the next frame from the front of `input`; it lasts until the next call. Nullopt if more is
  // needed. Throws Error for other protocols, or an event of more than `limit` bytes.
  std::optional<Frame> next(std::string_view& input, size_t limit);
  size_t footprint() const;

 private:
  struct Compressed;

  std::optional<Frame> next_compressed(std::string_view& input, size_t limit);

  int depth_;
  std::unique_ptr<Compressed> compressed_;
};

}  // namespace rollway::sources::lumberjack

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace rollway::sources::lumberjack {

struct Frame {
  enum class Type : char {
    kWindow = 'W',
    kJson = 'J',
    kPairs = 'D',
    kNone = 0,  // no frame, but a step of work on a compressed one
  };

  Type type = Type::kNone;
  uint32_t number = 0;  // a window's count, or an event's sequence number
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
  // needed. Throws Error for foreign bytes, or an event of more than `limit` bytes.
  std::optional<Frame> next(std::string_view& input, size_t limit);
  size_t footprint() const;

 private:
  struct Compressed;

  std::optional<Frame> next_compressed(std::string_view& input, size_t limit);

  int depth_;
  std::unique_ptr<Compressed> compressed_;
};

}  // namespace rollway::sources::lumberjack

#pragma once

#include <string>

#include "shared/wire/bytes.h"

// The protocol of Beats and Logstash. A frame's head is a version ('1' or '2'), a type and a big-endian
// number. A client sends a window frame and then that many events, which may be inside compressed frames.
namespace rollway::protocols::lumberjack {

enum class FrameType : char {
  kNone = 0,
  kWindow = 'W',      // the number counts its events
  kJson = 'J',        // the number is the event's sequence number
  kPairs = 'D',       // likewise
  kCompressed = 'C',  // the number counts its bytes
  kAck = 'A',         // the number is a sequence number, or 0 for a keep-alive
};

constexpr size_t kHeadSize = 6;

inline void append_head(char version, FrameType type, uint32_t number, std::string& out) {
  out += {version, static_cast<char>(type)};
  wire::append_big_endian(number, out);
}

}  // namespace rollway::protocols::lumberjack

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shared/wire/bytes.h"

// Flume's Avro RPC, in the framing of Avro's Netty transport. A connection's first call follows a
// handshake. A call is metadata, a name, and an event ("append") or an array of them ("appendBatch");
// a call with no name only completes the handshake. A reply is metadata, an error flag, and a status.
// With deflate, each direction of the connection is one zlib stream.
//
// This file has the frames and the few Avro values that the protocol uses. Bad input throws Error.
namespace rollway::protocols::avro {

constexpr size_t kHashSize = 16;

void append_bytes(std::string_view bytes, std::string& out);

class Reader : public wire::ByteReader {
 public:
  using wire::ByteReader::ByteReader;

  std::string_view bytes() { return take(zigzag()); }
  // Reads the branch of a union with null, and returns whether a value follows.
  bool is_present() { return zigzag() != 0; }
  void skip_map();

  // Calls `read_item` for each item of an array or a map.
  template <typename Read>
  void each(Read read_item) {
    while (uint64_t count = block()) {
      for (; count > 0; --count) read_item();
    }
  }

 private:
  uint64_t block();
};

struct Frame {
  uint32_t serial = 0;
  std::string content;
};

std::string encode_frame(uint32_t serial, std::string_view content);
// Takes a frame from the front of `input`, if it is whole. Throws Error as soon as it must exceed `limit`.
std::optional<Frame> take_frame(std::string_view& input, size_t limit);

}  // namespace rollway::protocols::avro

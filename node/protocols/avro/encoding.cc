#include "node/protocols/avro/encoding.h"

#include "shared/base/units.h"

namespace rollway::protocols::avro {
namespace {

constexpr size_t kFrameHeadSize = 8;
constexpr size_t kLengthSize = 4;
// What each buffer of a frame counts for against the limit, besides its bytes.
constexpr size_t kBufferCost = 16;

}  // namespace

void append_bytes(std::string_view bytes, std::string& out) {
  wire::append_zigzag(std::ssize(bytes), out);
  out += bytes;
}

uint64_t Reader::block() {
  const int64_t count = zigzag();
  if (count >= 0) return count;
  zigzag();  // the block's size in bytes
  return -static_cast<uint64_t>(count);
}

void Reader::skip_map() {
  each([this] {
    bytes();
    bytes();
  });
}

std::string encode_frame(uint32_t serial, std::string_view content) {
  std::string frame;
  wire::append_big_endian(serial, frame);
  wire::append_big_endian(1, frame);
  wire::append_big_endian(content.size(), frame);
  return frame.append(content);
}

std::optional<Frame> take_frame(std::string_view& input, size_t limit) {
  if (input.size() < kFrameHeadSize) return std::nullopt;
  const size_t buffers = wire::load_big_endian(input.substr(4));
  size_t size = 0;
  size_t end = kFrameHeadSize;
  for (size_t i = 0;; ++i) {
    if (size + buffers * kBufferCost > limit) {
      throw Error("a message is larger than {}, or is not Avro RPC", format_size(limit));
    }
    if (i == buffers) break;
    if (input.size() < end + kLengthSize) return std::nullopt;
    const size_t length = wire::load_big_endian(input.substr(end));
    size += length;
    end += kLengthSize + length;
  }
  if (input.size() < end) return std::nullopt;

  Frame frame{wire::load_big_endian(input)};
  frame.content.reserve(size);
  for (wire::ByteReader reader(input.substr(kFrameHeadSize, end - kFrameHeadSize)); !reader.rest().empty();) {
    frame.content += reader.take(wire::load_big_endian(reader.take(kLengthSize)));
  }
  input.remove_prefix(end);
  return frame;
}

}  // namespace rollway::protocols::avro

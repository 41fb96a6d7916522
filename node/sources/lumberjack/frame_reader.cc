#include "node/sources/lumberjack/frame_reader.h"

#include "shared/base/error.h"
#include "shared/compression/zlib_stream.h"
#include "shared/wire/bytes.h"

namespace rollway::sources::lumberjack {
namespace {

constexpr size_t kHeadSize = 6;
constexpr size_t kEventHeadSize = 10;
constexpr size_t kInflateStep = 32 * kKiB;
constexpr int kDeepest = 3;

void check_size(uint64_t size, size_t limit) {
  if (size > limit) throw Error(R"(an event is larger than {}; raise "max_size")", format_size(limit));
}

// The size of this many keys and values, if `bytes` reach the last one's length.
std::optional<size_t> measure_pairs(std::string_view bytes, uint64_t pairs, size_t limit) {
  check_size(8 * pairs, limit);
  size_t size = 0;
  for (uint64_t i = 0; i < 2 * pairs; ++i) {
    if (bytes.size() < size + 4) return std::nullopt;
    size += size_t{4} + wire::load_big_endian(bytes.substr(size));
    check_size(size, limit);
  }
  return size;
}

void check_start(std::string_view input) {
  if (input.starts_with('\x16')) throw Error(R"(the client speaks TLS, and this source has no "tls")");
  const auto is_among = [input](size_t at, std::string_view legal) {
    return at >= input.size() || legal.find(input[at]) != std::string_view::npos;
  };
  if (!is_among(0, "12") || !is_among(1, "WJDC")) throw Error("the client does not speak Lumberjack");
}

}  // namespace

struct FrameReader::Packed {
  Packed(size_t size, int depth) : unread(size), inner(depth) {}

  size_t unread;  // of its compressed bytes
  compression::Inflater inflater;
  std::string plain;
  size_t taken = 0;  // of `plain`
  FrameReader inner;
};

FrameReader::FrameReader(int depth) : depth_(depth) {}
FrameReader::~FrameReader() = default;

size_t FrameReader::footprint() const {
  return packed_ ? compression::Inflater::kFootprint + packed_->plain.capacity() + packed_->inner.footprint()
                 : 0;
}

std::optional<Frame> FrameReader::next(std::string_view& input, size_t limit) {
  if (packed_) return next_packed(input, limit);
  check_start(input);
  if (input.size() < kHeadSize) return std::nullopt;
  const char type = input[1];
  const uint32_t number = wire::load_big_endian(input.substr(2));
  if (type == 'W' || type == 'C') input.remove_prefix(kHeadSize);
  if (type == 'W') return Frame{Frame::Type::kWindow, number};
  if (type == 'C') {
    if (depth_ == kDeepest) throw Error("compressed frames are nested more than {} deep", kDeepest);
    packed_ = std::make_unique<Packed>(number, depth_ + 1);
    return Frame{};
  }

  if (input.size() < kEventHeadSize) return std::nullopt;
  const uint32_t length = wire::load_big_endian(input.substr(kHeadSize));
  const std::string_view rest = input.substr(kEventHeadSize);
  const std::optional<size_t> size = type == 'J' ? length : measure_pairs(rest, length, limit);
  check_size(size.value_or(0), limit);
  if (!size || rest.size() < *size) return std::nullopt;
  input = rest.substr(*size);
  return Frame{static_cast<Frame::Type>(type), number, rest.substr(0, *size)};
}

std::optional<Frame> FrameReader::next_packed(std::string_view& input, size_t limit) {
  Packed& packed = *packed_;
  std::string_view plain = std::string_view(packed.plain).substr(packed.taken);
  const std::optional<Frame> frame = packed.inner.next(plain, limit);
  packed.taken = packed.plain.size() - plain.size();
  if (frame) return frame;

  packed.plain.erase(0, std::exchange(packed.taken, 0));
  std::string_view offered = input.substr(0, packed.unread);
  const size_t before = offered.size();
  const size_t gained = packed.inflater.inflate(offered, packed.plain, kInflateStep);
  input.remove_prefix(before - offered.size());
  packed.unread -= before - offered.size();
  if (gained > 0) return Frame{};

  if (packed.unread > 0 && !packed.inflater.is_finished()) return std::nullopt;
  if (packed.unread > 0 || !packed.plain.empty() || packed.inner.packed_) {
    throw Error("a compressed frame does not end where its content does");
  }
  packed_.reset();
  return Frame{};
}

}  // namespace rollway::sources::lumberjack

#include "node/sources/files/scanning/shred.h"

#include <algorithm>

#include "shared/base/units.h"

namespace rollway::sources::files {
namespace {

constexpr uint64_t kSample = kKiB;
constexpr uint64_t kBlock = 4 * kKiB;

// The patterns repeat after three bytes.
bool is_pattern(std::string_view bytes) {
  return bytes.size() > 3 && bytes[0] != '\0' && bytes.substr(3) == bytes.substr(0, bytes.size() - 3);
}

bool is_shred_output(OpenFile& handle, uint64_t length) {
  const uint64_t size = std::min(length, kSample);
  const std::string head = handle.read(0, size);
  if (looks_random(head)) return true;
  const std::string end = handle.read(length - size, size);
  if (is_pattern(head)) return is_pattern(end) || looks_random(end);
  // With too few bytes for statistics, it is enough that they are not ASCII and do not end in a newline.
  const auto is_odd = [](uint8_t byte) {
    return byte >= 0x7F || (byte < ' ' && byte != '\t' && byte != '\n');
  };
  const bool ends_line =
      end.find('\n', end.size() - std::min(end.size(), handle.text_unit())) != std::string::npos;
  return length < kMinRandomSample && !ends_line && std::ranges::any_of(head, is_odd);
}

}  // namespace

bool is_plain_text(std::string_view head) {
  const auto is_odd = [&](unsigned char byte) {
    if (byte >= 0x7F) return head.size() < kMinRandomSample;
    return byte < ' ' &&
           std::string_view("\0\t\n\r\x1B", 5).find(static_cast<char>(byte)) == std::string_view::npos;
  };
  return head.find('\n') != std::string_view::npos && std::ranges::none_of(head, is_odd);
}

bool looks_shredded(OpenFile& handle) {
  if (handle.text_unit() == 0 || handle.is_compressed()) return false;
  return compression::format_by_content(handle.read(0, kSample), handle.path()) == nullptr &&
         is_shred_output(handle, handle.length());
}

std::string describe_shredded(const std::string& path) {
  return path + " holds random bytes, as a shredded or encrypted file does; remove it, or exclude it";
}

bool is_size_during_shred(uint64_t size) { return size < kBlock || size % kBlock == 0; }

bool is_shredded_size(uint64_t before, uint64_t after) {
  return after == before || after == round_up(before, kBlock);
}

std::optional<uint64_t> shredded_length(OpenFile& handle, const FileStat& was) {
  const uint64_t size = handle.stat().size;
  if (was.size == 0 || size < was.size || handle.is_compressed()) return std::nullopt;
  const uint64_t length = size >= round_up(was.size, kBlock) ? round_up(was.size, kBlock) : was.size;
  // The program may have appended to it since. But only random bytes are proof enough then.
  const bool is_text = handle.text_unit() != 0;
  const bool is_shredded =
      size == length && is_text
          ? is_shred_output(handle, length)
          : (size == length || is_text) && looks_random(handle.read(0, std::min(length, kSample)));
  return is_shredded ? std::optional(length) : std::nullopt;
}

}  // namespace rollway::sources::files

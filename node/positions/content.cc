#include "node/positions/content.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "shared/base/error.h"
#include "shared/base/units.h"

namespace rollway {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B\x08";

Stamp stamp_from(const struct stat& facts) {
  return {facts.st_dev, facts.st_ino, static_cast<uint64_t>(facts.st_size),
          facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec};
}

Stamp regular_stamp(const struct stat& facts, const std::string& path) {
  if (!S_ISREG(facts.st_mode)) {
    const char* kind = S_ISFIFO(facts.st_mode)   ? "a FIFO"
                       : S_ISSOCK(facts.st_mode) ? "a socket"
                                                 : "a device or folder";
    throw Error("{} is {}, and only regular files can be followed; exclude it", path, kind);
  }
  return stamp_from(facts);
}

}  // namespace

int64_t epoch_nanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::optional<Stamp> stamp_of(const std::string& path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw system_error("cannot reach", path);
  }
  if (S_ISDIR(facts.st_mode)) return std::nullopt;
  return regular_stamp(facts, path);
}

std::optional<Stamp> raw_stamp_of(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 ? std::optional(stamp_from(facts)) : std::nullopt;
}

struct Content::Inflater {
  Inflater() { ROLLWAY_CHECK(::inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK); }
  ~Inflater() { ::inflateEnd(&stream); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  void rewind() {
    ::inflateReset(&stream);
    stream.avail_in = 0;
    stored = expanded = 0;
    is_between_members = is_starved = false;
  }

  z_stream stream{};
  std::array<char, 16 * kKiB> input;
  uint64_t stored = 0;
  uint64_t expanded = 0;
  bool is_between_members = false;
  bool is_starved = false;
  uint64_t claimed_length = 0;
  std::optional<uint64_t> length;
};

Content::Content(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) { restat(); }
Content::~Content() = default;

void Content::restat() {
  struct stat facts{};
  if (::fstat(fd_.get(), &facts) != 0) throw system_error("cannot examine", path_);
  if (const Stamp fresh = regular_stamp(facts, path_); std::exchange(stamp_, fresh) == fresh) return;

  std::array<char, 4> bytes{};
  if (!is_recognised_ && read_stored(0, bytes.data(), kGzipMagic.size()) == kGzipMagic.size()) {
    is_recognised_ = true;
    if (std::string_view(bytes.data(), kGzipMagic.size()) == kGzipMagic)
      inflater_ = std::make_unique<Inflater>();
  }
  if (!inflater_) return;
  uint64_t claim = 0;
  if (stamp_.size > bytes.size() && read_stored(stamp_.size - bytes.size(), bytes.data(), bytes.size()) > 0) {
    for (size_t i = bytes.size(); i-- > 0;) claim = claim << 8 | static_cast<uint8_t>(bytes[i]);
  }
  constexpr uint64_t kBestRatio = 1032;
  inflater_->claimed_length = claim <= stamp_.size * kBestRatio ? claim : 0;
  inflater_->length.reset();
  inflater_->is_starved = false;
}

uint64_t Content::length() const {
  if (!inflater_) return stamp_.size;
  if (inflater_->length) return *inflater_->length;
  return std::max(inflater_->is_starved ? 0 : inflater_->claimed_length, inflater_->expanded + 1);
}

bool Content::is_unfinished() const { return inflater_ && inflater_->is_starved; }

size_t Content::read_stored(uint64_t offset, char* out, size_t size) const {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(::pread(fd_.get(), out + done, size - done, offset + done));
    if (count < 0) throw system_error("cannot read", path_);
    done += count;
    if (count == 0 || offset + done >= stamp_.size) break;
  }
  return done;
}

size_t Content::inflate(char* out, size_t size) {
  Inflater& state = *inflater_;
  z_stream& stream = state.stream;
  stream.next_out = reinterpret_cast<Bytef*>(out);
  stream.avail_out = size;
  bool has_ended = false;
  while (stream.avail_out > 0 && !has_ended) {
    if (stream.avail_in == 0) {
      stream.avail_in = read_stored(state.stored, state.input.data(), state.input.size());
      stream.next_in = reinterpret_cast<Bytef*>(state.input.data());
      state.stored += stream.avail_in;
    }
    // As gzip does, it ignores what follows the last member.
    has_ended = state.is_between_members && (stream.avail_in == 0 || *stream.next_in != kGzipMagic[0]);
    if (has_ended) break;
    const int result = ::inflate(&stream, Z_NO_FLUSH);
    has_ended = result == Z_BUF_ERROR;
    state.is_between_members = result == Z_STREAM_END;
    if (result == Z_STREAM_END) ::inflateReset(&stream);
    if (result == Z_OK || result == Z_STREAM_END || has_ended) continue;
    const std::string reason = stream.msg != nullptr ? stream.msg : "unknown fault";
    state.rewind();
    throw Error("{} is damaged gzip: {}", path_, reason);
  }
  const size_t count = size - stream.avail_out;
  state.expanded += count;
  state.is_starved = has_ended && !state.is_between_members;
  if (has_ended && state.is_between_members) state.length = state.expanded;
  return count;
}

bool Content::approach(uint64_t offset) {
  if (!inflater_) return true;
  if (offset < inflater_->expanded) inflater_->rewind();
  std::array<char, 32 * kKiB> passed;
  for (int round = 0; round < 32 && inflater_->expanded < offset; ++round) {
    const size_t size = std::min<uint64_t>(passed.size(), offset - inflater_->expanded);
    if (inflate(passed.data(), size) < size) return true;
  }
  return inflater_->expanded == offset;
}

size_t Content::read(uint64_t offset, char* out, size_t size) {
  if (!inflater_) return read_stored(offset, out, size);
  while (!approach(offset)) {
  }
  return inflater_->expanded == offset ? inflate(out, size) : 0;
}

std::string Content::read(uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read(offset, bytes.data(), size));
  return bytes;
}

uint64_t Content::skip_hole(uint64_t offset) const {
  if (inflater_) return offset;
  const off_t data = ::lseek(fd_.get(), static_cast<off_t>(offset), SEEK_DATA);
  return data < 0 ? offset : static_cast<uint64_t>(data);
}

std::optional<std::string> Content::current_path() const {
  std::array<char, PATH_MAX> path;
  const ssize_t size =
      ::readlink(fmt::format("/proc/self/fd/{}", fd_.get()).c_str(), path.data(), path.size());
  if (size <= 0) return std::nullopt;
  return std::string(path.data(), size);
}

}  // namespace rollway

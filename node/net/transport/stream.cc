#include "node/net/transport/stream.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "node/net/transport/socket.h"

namespace rollway::net {
namespace {

// All streams read through this buffer, so that a connection holds only the bytes that have arrived.
std::span<char> scratch() {
  static std::array<char, size_t{256} * 1024> bytes;
  return bytes;
}

bool must_wait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Stream::Stream(Loop& loop, Fd socket)
    : loop_(loop), socket_(std::move(socket)), watch_(loop, socket_.get()) {}

void Stream::secure(const TlsContext& context, const std::string& host, Completion done) {
  tls_.emplace(context, socket_.get(), host);
  watch_.when_writable([this, done = std::move(done)] { handshake(done); });
}

void Stream::handshake(const Completion& done) {
  auto state = TlsSession::Handshake::kDone;
  try {
    state = tls_->handshake();
  } catch (const Error& error) {
    return done(error);
  }
  if (state == TlsSession::Handshake::kDone) return done(std::nullopt);
  const Callback again = [this, done] { handshake(done); };
  if (state == TlsSession::Handshake::kWantsRead) return watch_.when_readable(again);
  watch_.when_writable(again);
}

std::optional<size_t> Stream::read_some(std::span<char> buffer) {
  if (tls_) return tls_->read(buffer);
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size == 0) return std::nullopt;
  if (size < 0 && !must_wait()) throw Error(describe_errno(errno));
  return std::max<ssize_t>(size, 0);
}

size_t Stream::read(std::string& input, size_t max_size) {
  const std::span<char> buffer = scratch().first(std::min(max_size, scratch().size()));
  size_t filled = 0;
  try {
    // TLS gives one record at a time.
    while (filled < buffer.size() && !is_at_end_ && !read_failure_) {
      const std::optional<size_t> size = read_some(buffer.subspan(filled));
      is_at_end_ = !size;
      filled += size.value_or(0);
      if (size == 0 || !tls_) break;
    }
  } catch (const Error& error) {
    read_failure_ = error;
  }
  if (filled == 0 && read_failure_) throw Error(*read_failure_);
  input.append(buffer.data(), filled);
  return filled;
}

bool Stream::has_input() const {
  char byte = 0;
  return (tls_ && tls_->has_buffered()) || ::recv(socket_.get(), &byte, 1, MSG_PEEK) > 0;
}

size_t Stream::waiting_bytes() const {
  int count = 0;
  return ::ioctl(socket_.get(), FIONREAD, &count) == 0 ? count : 0;
}

bool Stream::has_peer_closed() const {
  pollfd probe{.fd = socket_.get(), .events = POLLRDHUP};
  return ::poll(&probe, 1, 0) > 0;
}

void Stream::when_readable(Callback callback) {
  if (read_failure_ || is_at_end_ || (tls_ && tls_->has_buffered())) {
    return loop_.post(lifetime_.guard(std::move(callback)));
  }
  watch_.when_readable(std::move(callback));
}

size_t Stream::write_some(std::string_view bytes) {
  if (tls_) return tls_->write(bytes);
  const ssize_t size = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0 && !must_wait()) throw Error(describe_errno(errno));
  return std::max<ssize_t>(size, 0);
}

void Stream::write(std::string bytes) {
  if (is_broken_ || is_lingering_ || bytes.empty()) return;
  if (backlog() > 0) {
    output_.erase(0, std::exchange(written_, 0)).append(bytes);
    return;
  }
  output_ = std::move(bytes);
  flush();
}

void Stream::flush() {
  try {
    while (backlog() > 0) {
      const size_t size = write_some(std::string_view(output_).substr(written_));
      written_ += size;
      if (size > 0) continue;
      return watch_.when_writable([this] {
        flush();
        if (backlog() == 0 && on_drained_) Callback{on_drained_}();
      });
    }
  } catch (const Error&) {
    is_broken_ = true;
  }
  std::string().swap(output_);
  written_ = 0;
  if (!is_lingering_) return;
  if (tls_ && !is_broken_ && !read_failure_) tls_->shut_down();
  ::shutdown(socket_.get(), SHUT_WR);
}

void Stream::end_output() { ::shutdown(socket_.get(), SHUT_WR); }

void Stream::end_input() { ::shutdown(socket_.get(), SHUT_RD); }

void Stream::linger(Callback done) {
  is_lingering_ = true;
  on_drained_ = [this, done = std::move(done)] {
    watch_.when_readable([this, done] { discard_input(done); });
  };
  watch_.cancel();
  flush();
  if (backlog() == 0) on_drained_();
}

void Stream::discard_input(const Callback& done) {
  const ssize_t size = ::recv(socket_.get(), scratch().data(), scratch().size(), 0);
  if (size == 0 || (size < 0 && !must_wait())) return done();
  watch_.when_readable([this, done] { discard_input(done); });
}

void Stream::abandon() {
  const ::linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace rollway::net

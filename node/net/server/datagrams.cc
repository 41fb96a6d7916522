#include "node/net/server/datagrams.h"

#include <linux/sock_diag.h>

#include <array>
#include <tuple>

#include "node/net/transport/socket.h"

namespace rollway::net {
namespace {

constexpr size_t kDatagramsPerCall = 32;
constexpr size_t kMaxDatagramSize = 64 * kKiB;
constexpr size_t kBatchSize = 256 * kKiB;
constexpr int kCallsPerBatch = 64;
// More than a full socket buffer can fill.
constexpr int kMaxBatchesInDrain = 256;

void count_losses(const Fd& socket, SourcePort& port, uint32_t& lost) {
  std::array<uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) != 0) return;
  const uint32_t more = memory[SK_MEMINFO_DROPS] - std::exchange(lost, memory[SK_MEMINFO_DROPS]);
  if (more > 0) port.drop("udp_overflow", more);
}

// Returns whether more datagrams may be waiting.
bool receive_some(const Fd& socket, const ServerSettings& settings, Batch& batch) {
  // Only the pages that datagrams reach become resident.
  static std::array<std::array<char, kMaxDatagramSize>, kDatagramsPerCall> buffers;
  std::array<Endpoint, kDatagramsPerCall> peers;
  std::array<iovec, kDatagramsPerCall> vectors{};
  std::array<mmsghdr, kDatagramsPerCall> headers{};
  for (size_t i = 0; i < kDatagramsPerCall; ++i) {
    vectors[i] = {buffers[i].data(), kMaxDatagramSize};
    headers[i].msg_hdr = {
        .msg_name = peers[i].get(), .msg_namelen = peers[i].size, .msg_iov = &vectors[i], .msg_iovlen = 1};
  }
  const int count = ::recvmmsg(socket.get(), headers.data(), kDatagramsPerCall, 0, nullptr);
  for (int i = 0; i < count; ++i) {
    std::optional<Event> event = settings.read_datagram({buffers[i].data(), headers[i].msg_len}, batch.arena);
    if (!event) continue;
    if (settings.peer_field)
      event->fields = settings.with_peer(event->fields, peers[i].address().host, batch.arena);
    batch.events.push_back(*event);
  }
  return count == kDatagramsPerCall;
}

}  // namespace

bool receive_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost) {
  auto batch = std::make_unique<Batch>();
  bool has_more = true;
  for (int call = 0; has_more && call < kCallsPerBatch && batch->footprint() < kBatchSize; ++call) {
    has_more = receive_some(socket, settings, *batch);
  }
  if (!batch->events.empty()) settings.port.emit(std::move(batch), [] {});
  count_losses(socket, settings.port, lost);
  return has_more;
}

void drain_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost) {
  // A socket that is connected to itself keeps its queue, and receives nothing from anyone else.
  if (Endpoint self; ::getsockname(socket.get(), self.get(), &self.size) == 0) {
    std::ignore = ::connect(socket.get(), self.get(), self.size);
  }
  for (int i = 0; i < kMaxBatchesInDrain && receive_datagrams(socket, settings, lost); ++i) continue;
}

}  // namespace rollway::net

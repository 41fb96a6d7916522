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
// More than a full socket buffer makes.
constexpr int kMaxBatchesInDrain = 256;

void count_losses(const Fd& socket, SourcePort& port, uint32_t& lost) {
  std::array<uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) != 0) return;
  const uint32_t more = memory[SK_MEMINFO_DROPS] - std::exchange(lost, memory[SK_MEMINFO_DROPS]);
  if (more > 0) port.drop("udp_overflow", more);
}

// Returns whether more may wait.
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
  const auto limit = static_cast<size_t>(settings.options["max_size"].integer());
  for (int i = 0; i < count; ++i) {
    const std::string_view datagram(buffers[i].data(), headers[i].msg_len);
    if (datagram.size() > limit) settings.port.drop("too_large", 1);
    std::optional<Event> event =
        settings.read_datagram(batch.arena.copy(datagram.substr(0, limit)), batch.arena);
    if (!event) continue;
    if (settings.peer_field)
      event->fields = settings.with_peer(event->fields, peers[i].address().host, batch.arena);
    batch.events.push_back(*event);
  }
  return count == kDatagramsPerCall;
}

// Returns whether more may wait.
bool receive_batch(const Fd& socket, const ServerSettings& settings) {
  auto batch = std::make_unique<Batch>();
  bool has_more = true;
  for (int call = 0; has_more && call < kCallsPerBatch && batch->footprint() < kBatchSize; ++call) {
    has_more = receive_some(socket, settings, *batch);
  }
  if (!batch->events.empty()) settings.port.emit(std::move(batch), [] {});
  return has_more;
}

}  // namespace

void receive_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost) {
  receive_batch(socket, settings);
  count_losses(socket, settings.port, lost);
}

void drain_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost) {
  // Connected to itself, it keeps its queue and takes nothing from anyone else.
  if (Endpoint self; ::getsockname(socket.get(), self.get(), &self.size) == 0) {
    std::ignore = ::connect(socket.get(), self.get(), self.size);
  }
  for (int batches = 0; batches < kMaxBatchesInDrain; ++batches) {
    if (!receive_batch(socket, settings)) break;
  }
  count_losses(socket, settings.port, lost);
}

}  // namespace rollway::net

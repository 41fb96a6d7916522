#include "node/net/server/datagrams.h"

#include <linux/sock_diag.h>

#include <array>
#include <tuple>

#include "node/net/transport/socket.h"

namespace rollway::net {
namespace {

constexpr size_t kSlots = 32;
constexpr size_t kMaxDatagramSize = 64 * kKiB;
constexpr size_t kBatchSize = 256 * kKiB;
constexpr int kCallsInTurn = 64;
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
bool receive_some(const Fd& socket, const Service& service, Batch& batch) {
  // Only the pages that datagrams reach become resident.
  static std::array<std::array<char, kMaxDatagramSize>, kSlots> buffers;
  std::array<Endpoint, kSlots> peers;
  std::array<iovec, kSlots> rooms{};
  std::array<mmsghdr, kSlots> slots{};
  for (size_t i = 0; i < kSlots; ++i) {
    rooms[i] = {buffers[i].data(), kMaxDatagramSize};
    slots[i].msg_hdr = {
        .msg_name = peers[i].get(), .msg_namelen = peers[i].size, .msg_iov = &rooms[i], .msg_iovlen = 1};
  }
  const int count = ::recvmmsg(socket.get(), slots.data(), kSlots, 0, nullptr);
  const auto limit = static_cast<size_t>(service.options["max_size"].integer());
  for (int i = 0; i < count; ++i) {
    const std::string_view datagram(buffers[i].data(), slots[i].msg_len);
    if (datagram.size() > limit) service.port.drop("too_large", 1);
    std::optional<Event> event =
        service.read_datagram(batch.arena.copy(datagram.substr(0, limit)), batch.arena);
    if (!event) continue;
    if (service.peer_field)
      event->fields = service.with_peer(event->fields, peers[i].address().host, batch.arena);
    batch.events.push_back(*event);
  }
  return count == kSlots;
}

// Returns whether more may wait.
bool receive_batch(const Fd& socket, const Service& service) {
  auto batch = std::make_unique<Batch>();
  bool has_more = true;
  for (int call = 0; has_more && call < kCallsInTurn && batch->footprint() < kBatchSize; ++call) {
    has_more = receive_some(socket, service, *batch);
  }
  if (!batch->events.empty()) service.port.emit(std::move(batch), [] {});
  return has_more;
}

}  // namespace

void receive_datagrams(const Fd& socket, const Service& service, uint32_t& lost) {
  receive_batch(socket, service);
  count_losses(socket, service.port, lost);
}

void drain_datagrams(const Fd& socket, const Service& service, uint32_t& lost) {
  // Connected to itself, it keeps its queue and takes nothing from anyone else.
  if (Endpoint self; ::getsockname(socket.get(), self.get(), &self.size) == 0) {
    std::ignore = ::connect(socket.get(), self.get(), self.size);
  }
  for (int batches = 0; batches < kMaxBatchesInDrain; ++batches) {
    if (!receive_batch(socket, service)) break;
  }
  count_losses(socket, service.port, lost);
}

}  // namespace rollway::net

#pragma once

#include <cstdint>

#include "node/net/server/server_settings.h"

namespace rollway::net {

// Emits the waiting datagrams, up to one batch, and counts those that the kernel had no room for.
// `lost` is how many of those have been counted for this socket so far. Returns whether more may wait.
bool receive_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost);
// For a socket about to be closed: makes the kernel refuse new datagrams, and emits all waiting ones.
void drain_datagrams(const Fd& socket, const ServerSettings& settings, uint32_t& lost);

}  // namespace rollway::net

#pragma once

#include <array>
#include <cstdint>

#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

using IdBits = std::array<uint64_t, 2>;

constexpr size_t kUuidSize = 36;

// Returns the end.
char* write_uuid(IdBits bits, uint64_t version, char* out);

// Keyed by the kernel's randomness, without a system call for each.
IdBits random_bits();

// Gives an event that was made from another an identity of its own, which `number` decides: another offset,
// for a later `uuid` step, and another id wherever it holds one from an earlier step. Otherwise a destination
// that removes repeats by id would keep only one of them. Returns its ids.
std::vector<std::string> derive_identity(Event& event, uint64_t number, Context& context);

}  // namespace rollway::interceptors

#include "shared/expression/short_text.h"

namespace rollway::expression {
namespace {

// One loop for each way to compare, so that none decides that again for each member.
[[gnu::always_inline]] inline const Member* find_with(std::span<const Member> members, size_t size,
                                                      auto is_same) {
  for (const Member& member : members) {
    if (member.key.size() == size && is_same(member.key.data())) return &member;
  }
  return nullptr;
}

}  // namespace

const Member* find_member(std::span<const Member> members, std::string_view key) {
  const size_t size = key.size();
  const char* const wanted = key.data();
  if (size - 4 <= 4) {
    return find_with(members, size, [=](const char* other) {
      return std::memcmp(other, wanted, 4) == 0 && std::memcmp(other + size - 4, wanted + size - 4, 4) == 0;
    });
  }
  return find_with(members, size, [=](const char* other) { return same_bytes(other, wanted, size); });
}

}  // namespace rollway::expression

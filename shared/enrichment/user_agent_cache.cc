#include "shared/enrichment/user_agent_cache.h"

#include "shared/base/hash.h"

namespace rollway::enrichment {

std::shared_ptr<const UserAgent> UserAgentCache::find(std::string_view header) {
  const uint64_t hash = checksum(header);
  Shard& shard = shards_[hash % kShardCount];
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.by_hash.find(hash);
  if (found == shard.by_hash.end() || found->second->header != header) return nullptr;
  shard.entries.splice(shard.entries.begin(), shard.entries, found->second);
  return found->second->agent;
}

void UserAgentCache::add(std::string_view header, std::shared_ptr<const UserAgent> agent) {
  // The nodes of the list and the tree, and the allocator's headers.
  constexpr size_t kOverhead = 160;
  size_t bytes = kOverhead + sizeof(Entry) + sizeof(UserAgent) + header.size();
  for (const std::string& part : agent->parts) bytes += part.size();
  if (bytes > max_shard_bytes_) return;

  const uint64_t hash = checksum(header);
  Shard& shard = shards_[hash % kShardCount];
  const std::lock_guard lock(shard.mutex);
  if (shard.by_hash.contains(hash)) return;
  while (shard.bytes + bytes > max_shard_bytes_) {
    shard.bytes -= shard.entries.back().bytes;
    shard.by_hash.erase(shard.entries.back().hash);
    shard.entries.pop_back();
  }
  shard.entries.push_front({hash, std::string(header), std::move(agent), bytes});
  shard.by_hash.emplace(hash, shard.entries.begin());
  shard.bytes += bytes;
}

size_t UserAgentCache::bytes() {
  size_t total = 0;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    total += shard.bytes;
  }
  return total;
}

}  // namespace rollway::enrichment

#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "shared/enrichment/user_agent_rules.h"

namespace rollway::enrichment {

// The results for the headers that were used most recently, within a limit in bytes. Any thread may call it.
// It is split into shards with a lock each, so that threads seldom wait.
class UserAgentCache {
 public:
  explicit UserAgentCache(size_t max_bytes) : max_shard_bytes_(max_bytes / kShardCount) {}

  // Null if the header is not there.
  std::shared_ptr<const UserAgent> find(std::string_view header);
  void add(std::string_view header, std::shared_ptr<const UserAgent> agent);

  // What the entries take, with their overhead.
  size_t bytes();

 private:
  static constexpr size_t kShardCount = 16;

  struct Entry {
    uint64_t hash;
    std::string header;
    std::shared_ptr<const UserAgent> agent;
    size_t bytes;
  };
  struct Shard {
    std::mutex mutex;
    std::list<Entry> entries;  // the most recently used first
    // A tree, so that a sender cannot slow it down with chosen headers. It has one entry for each hash.
    std::map<uint64_t, std::list<Entry>::iterator> by_hash;
    size_t bytes = 0;
  };

  const size_t max_shard_bytes_;
  std::array<Shard, kShardCount> shards_;
};

}  // namespace rollway::enrichment

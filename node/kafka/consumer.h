#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/kafka/flight.h"
#include "node/kafka/properties.h"

namespace rollway::kafka {

// A fetched record. It views memory that lasts only for the call that it is passed to.
struct Fetched {
  std::string_view topic;
  int32_t partition;
  int64_t offset;
  int64_t timestamp;     // negative if it has none
  std::string_view key;  // none if its data() is null
  std::string_view value;
  std::span<const Header> headers;
};

// One member of a consumer group.
//
// It commits the offsets of the acknowledged prefix of what it handed out. When the group takes partitions
// away, or it leaves, it first waits a little for those acknowledgements, so that the next owner repeats
// nothing. Records have a queue of their own, so a blocked reader still answers the group.
class Consumer {
 public:
  // `worker` runs its destruction. Throws Error.
  Consumer(Loop& loop, Workers& worker, const ClientConfig& config);
  ~Consumer();

  // `on_records` runs when read() may have something.
  void join(const std::vector<std::string>& topics, Callback on_records);
  // Passes on about a batch of records. Returns their acknowledgement, or null if there were none.
  Callback read(const std::function<void(const Fetched&)>& take);
  // `done` runs within a bounded time, and may destroy the consumer.
  void leave(Callback done);
  // No more acknowledgements will come.
  void hurry();

  // Whether it has its partitions, and has read each to its end.
  bool is_caught_up() const;
  void report(Json& status) const;

 private:
  class Member;
  std::unique_ptr<Member> member_;
};

}  // namespace rollway::kafka

#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "node/channels/channel.h"
#include "shared/log/log.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/scratch.h"

namespace rollway::channels {

using Numbers = std::vector<int>;

inline Numbers range(int from, int to) {
  Numbers numbers(to - from);
  std::iota(numbers.begin(), numbers.end(), from);
  return numbers;
}

inline Numbers operator+(Numbers first, const Numbers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Events whose bodies start with their numbers.
inline BatchPtr numbered(int from, int count, size_t width = 20) {
  auto batch = std::make_shared<Batch>();
  batch->received = from + 1;
  for (const int number : range(from, from + count)) {
    batch->events.push_back({batch->arena.copy(fmt::format("{:<{}}", number, width))});
  }
  return batch;
}

inline Numbers numbers_of(const Batch& batch) {
  Numbers numbers;
  for (const Event& event : batch.events) numbers.push_back(std::stoi(std::string(event.body)));
  return numbers;
}

inline uint64_t size_of_folder(const std::string& folder) {
  uint64_t bytes = 0;
  for (const std::string& name : list_folder(folder))
    bytes += storage::file_size(fmt::format("{}/{}", folder, name));
  return bytes;
}

inline std::vector<std::string> files_in(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    if (name.ends_with(suffix)) paths.push_back(fmt::format("{}/{}", folder, name));
  }
  return paths;
}

// A node on a FaultyDisk.
struct NodeRig {
  explicit NodeRig(int64_t dead_letter_quota = kMiB)
      : node({.data_dir = scratch.path(), .dead_letter_quota = dead_letter_quota}) {
    log::configure(log::Level::kError, log::Format::kText);
    node.resource<storage::NodeDisk>().disk = disk;
  }

  void run_until(const std::function<bool()>& condition) {
    if (!node.loop.run_until(condition, 60s)) throw Error("the test timed out");
  }

  // Runs what is posted already, and what that posts.
  void turn() {
    for (int i = 0; i < 3; ++i) {
      bool is_done = false;
      node.loop.post([&] { is_done = true; });
      run_until([&] { return is_done; });
    }
  }

  Scratch scratch;
  std::shared_ptr<FaultyDisk> disk = std::make_shared<FaultyDisk>();
  Node node;
};

// One channel, with a source that numbers its events and a sink that records them.
struct ChannelRig : NodeRig {
  void open(const char* type = "file", int64_t capacity = kMiB) {
    channel.reset();
    counters = {};
    channel =
        std::make_unique<Channel>(node, "web", "main", counters,
                                  Channel::Callbacks{[this] { ++data_calls; }, [this] { ++room_calls; }});
    configure(type, capacity);
  }

  void configure(const char* type, int64_t capacity = kMiB) const {
    channel->configure(Json::object({{"type", type}, {"capacity", capacity}}));
  }

  void put(int count, size_t width = 20) {
    counters.in += count;
    channel->put(numbered(sent, count, width), [this, count] { acknowledged += count; });
    sent += count;
  }

  void put_safely(int count, size_t width = 20) {
    put(count, width);
    await_safe();
  }

  void await_safe() {
    run_until([this] { return acknowledged == sent; });
  }

  // Asks only when the channel says that there may be something, as a sink does.
  Delivery await_delivery() {
    std::optional<Delivery> delivery = channel->take();
    while (!delivery) {
      await_data();
      delivery = channel->take();
    }
    return *delivery;
  }

  void await_data() {
    run_until([this, seen = data_calls] { return data_calls > seen; });
  }

  void deliver(const Delivery& delivery) {
    delivered = std::move(delivered) + numbers_of(*delivery.batch);
    counters.out += delivery.batch->events.size();
    channel->end_delivery(delivery.id, nullptr);
  }

  const Numbers& drain() {
    while (channel->queued() > 0) {
      if (const std::optional<Delivery> delivery = channel->take()) {
        deliver(*delivery);
      } else {
        await_data();
      }
    }
    EXPECT_EQ(counters.in, counters.out + counters.dropped["damaged"] + counters.dropped["discarded"]);
    return delivered;
  }

  void await(void (Channel::*action)(Callback)) {
    bool is_done = false;
    (*channel.*action)([&] { is_done = true; });
    run_until([&] { return is_done; });
  }

  void stop() {
    await(&Channel::close);
    channel.reset();
  }

  Json status() const {
    status::Channel report;
    channel->report(report);
    return to_json(report);
  }

  std::vector<std::string> segments() const { return files_in(folder, ".seg"); }

  const std::string folder = channel_folder(scratch.path(), "web", "main");
  EventCounters counters;
  int sent = 0;
  std::atomic<int> acknowledged = 0;
  Numbers delivered;
  int data_calls = 0;
  int room_calls = 0;
  std::unique_ptr<Channel> channel;
};

}  // namespace rollway::channels

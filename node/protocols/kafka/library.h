#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <string>

#include "node/protocols/kafka/client_config.h"
#include "node/runtime/loop.h"

// Owners for librdkafka's objects. Only source files of this folder include it.
namespace rollway::protocols::kafka {

template <auto Destroy>
struct Destroyer {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

// Waits for librdkafka's threads, but not for a consumer group.
void destroy_client(rd_kafka_t* client);

using ClientHandle = Owned<rd_kafka_t, destroy_client>;
using ConfHandle = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using EventHandle = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using MetadataHandle = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using QueueHandle = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;

// Whether it has the patches of ops/cmake/librdkafka.
#ifdef ROLLWAY_PATCHED_RDKAFKA
constexpr bool kIsPatched = true;
#else
constexpr bool kIsPatched = false;
#endif

// How long a worker waits for a broker's answer. A stop may have to wait for that worker.
constexpr int kQueryMillis = 2000;

// Adds `config` to `conf`. Throws Error.
ClientHandle open_handle(rd_kafka_type_t type, ConfHandle conf, const ClientConfig& config);

// Without the timings that make each repeat of an error look new.
std::string error_text(rd_kafka_event_t* event);

// One of librdkafka's queues, which calls back on the loop when it stops being empty.
class Queue {
 public:
  Queue(rd_kafka_queue_t* queue, Loop& loop, Callback on_filled);
  ~Queue();

  rd_kafka_queue_t* get() const { return queue_.get(); }
  EventHandle poll() const { return EventHandle(rd_kafka_queue_poll(get(), 0)); }

 private:
  void wait();

  QueueHandle queue_;
  Callback on_filled_;
  Fd signal_;
  Watch watch_;
};

}  // namespace rollway::protocols::kafka

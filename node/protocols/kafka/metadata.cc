#include "node/protocols/kafka/metadata.h"

#include <algorithm>
#include <span>

#include "node/protocols/kafka/library.h"

namespace rollway::protocols::kafka {
namespace {

// For all topics if `topic` is null. Asked for neither one topic nor all, librdkafka may make the broker
// create those in its cache.
auto fetch_metadata(rd_kafka_t* client, rd_kafka_topic_t* topic, Millis timeout) {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto error = rd_kafka_metadata(client, topic == nullptr, topic, &metadata, timeout.count());
  return Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>(error == 0 ? metadata : nullptr);
}

}  // namespace

bool ping(rd_kafka_t* client, rd_kafka_topic_t* topic) {
  return fetch_metadata(client, topic, 1s) != nullptr;
}

TopicInfos list_topics(rd_kafka_t* client) {
  // The timeout is long because a large cluster's response has many megabytes.
  const auto metadata = fetch_metadata(client, nullptr, 5s);
  if (!metadata) return std::nullopt;
  std::vector<TopicInfo> topics;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (topic.err == RD_KAFKA_RESP_ERR_NO_ERROR && topic.partition_cnt > 0)
      topics.push_back({topic.topic, TopicInfo::State::kExists, topic.partition_cnt});
  }
  return topics;
}

#if RD_KAFKA_VERSION >= 0x02030000

namespace {

TopicInfo info_of(const rd_kafka_TopicDescription_t* description) {
  using enum TopicInfo::State;
  TopicInfo info{rd_kafka_TopicDescription_name(description)};
  if (const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(description)) {
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
      info.state = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ? kHidden : kFailing;
    return info;
  }
  size_t count = 0;
  rd_kafka_TopicDescription_partitions(description, &count);
  info.partitions = static_cast<int>(count);
  info.state = count > 0 ? kExists : kFailing;
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(description);
  if (rd_kafka_Uuid_most_significant_bits(id) != 0) info.id = rd_kafka_Uuid_base64str(id);
  // A user who sees a topic may at least describe it, so an empty list means that the broker reports none.
  const rd_kafka_AclOperation_t* allowed =
      rd_kafka_TopicDescription_authorized_operations(description, &count);
  if (allowed != nullptr && count > 0)
    info.may_write = std::find(allowed, allowed + count, RD_KAFKA_ACL_OPERATION_WRITE) != allowed + count;
  return info;
}

}  // namespace

TopicInfos describe_topics(rd_kafka_t* client, const std::vector<std::string>& names) {
  if (names.empty()) return std::vector<TopicInfo>();
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> collection(
      rd_kafka_TopicCollection_of_topic_names(pointers.data(), pointers.size()));
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kQueryTimeoutMillis, nullptr, 0);
  rd_kafka_error_destroy(rd_kafka_AdminOptions_set_include_authorized_operations(options.get(), 1));
  const QueueHandle queue(rd_kafka_queue_new(client));
  rd_kafka_DescribeTopics(client, collection.get(), options.get(), queue.get());

  const EventHandle event(rd_kafka_queue_poll(queue.get(), 2 * kQueryTimeoutMillis));
  if (!event || rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  size_t count = 0;
  const auto** descriptions =
      rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event.get()), &count);
  std::vector<TopicInfo> topics;
  for (const rd_kafka_TopicDescription_t* description : std::span(descriptions, count)) {
    if (description != nullptr) topics.push_back(info_of(description));
  }
  return topics;
}

#else

TopicInfos describe_topics(rd_kafka_t* client, const std::vector<std::string>& names) {
  const TopicInfos all = list_topics(client);
  if (!all) return std::nullopt;
  std::vector<TopicInfo> topics;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(*all, name, &TopicInfo::name);
    topics.push_back(found == all->end() ? TopicInfo{name} : *found);
  }
  return topics;
}

#endif

}  // namespace rollway::protocols::kafka

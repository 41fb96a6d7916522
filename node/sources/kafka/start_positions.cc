#include "node/sources/kafka/start_positions.h"

#include <regex.h>

#include <algorithm>
#include <span>

#include "node/protocols/kafka/library.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/log/log.h"

namespace rollway::sources::kafka {
namespace {

using enum protocols::kafka::TopicInfo::State;

constexpr int kFormat = 1;
constexpr size_t kMaxFileSize = 64 * kMiB;

std::string path_for(const std::string& data_dir, const Json& options) {
  const Json identity = Json::object(
      {{"brokers", options["brokers"]}, {"group", options["group"]}, {"topics", options["topics"]}});
  return fmt::format("{}/kafka/{:016x}.json", data_dir, checksum(identity.dump()));
}

std::string key_of(const Partition& partition, const std::string& topic_id) {
  return fmt::format("{} {} {}", partition.topic, topic_id, partition.number);
}

// As librdkafka matches a subscription's pattern.
void add_matches(const std::string& pattern, const std::vector<protocols::kafka::TopicInfo>& topics,
                 std::set<std::string>& names) {
  regex_t regex;
  if (regcomp(&regex, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return;
  for (const protocols::kafka::TopicInfo& topic : topics) {
    if (regexec(&regex, topic.name.c_str(), 0, nullptr, 0) == 0) names.insert(topic.name);
  }
  regfree(&regex);
}

bool is_pattern(const std::string& topic) { return topic.starts_with('^'); }

}  // namespace

StartPositions::StartPositions(const std::string& data_dir, const Json& options)
    : subscription_(options["topics"].texts()), path_(path_for(data_dir, options)) {
  if (options["start"].text() != "end") {
    at_end_.emplace();
  } else if (file_exists(path_)) {
    load();
  }
}

void StartPositions::load() {
  Json file;
  try {
    file = Json::parse(read_file(path_, kMaxFileSize));
  } catch (const Error& error) {
    log::warning("cannot use {}: {}; going on without it", path_, error.what());
    return;
  }
  if (file["format"].integer() > kFormat)
    throw Error("a newer release wrote {}; upgrade this node", path_).at("start");
  const std::vector<std::string> keys = file["at_end"].texts();
  at_end_.emplace(keys.begin(), keys.end());
}

void StartPositions::save() const {
  const Json file = Json::object(
      {{"format", kFormat}, {"at_end", std::vector<std::string>(at_end_->begin(), at_end_->end())}});
  try {
    make_folders(parent_folder(path_));
    replace_file(path_, file.dump());
  } catch (const Error& error) {
    log::warning(R"({}; after a restart, "start": "end" may also skip records of new partitions)",
                 error.what());
  }
}

protocols::kafka::TopicInfos StartPositions::describe(rd_kafka_t* client, std::set<std::string> more) const {
  std::remove_copy_if(subscription_.begin(), subscription_.end(), std::inserter(more, more.end()),
                      is_pattern);
  return protocols::kafka::describe_topics(client, {more.begin(), more.end()});
}

bool StartPositions::prepare(rd_kafka_t* client) {
  if (at_end_) return true;
  std::set<std::string> matches;
  if (std::any_of(subscription_.begin(), subscription_.end(), is_pattern)) {
    const protocols::kafka::TopicInfos all = protocols::kafka::list_topics(client);
    if (!all) return false;
    for (const std::string& topic : subscription_) {
      if (is_pattern(topic)) add_matches(topic, *all, matches);
    }
  }
  const protocols::kafka::TopicInfos topics = describe(client, std::move(matches));
  if (!topics) return false;
  at_end_.emplace();
  for (const protocols::kafka::TopicInfo& topic : *topics) {
    if (topic.state == kHidden || topic.state == kFailing) at_end_->insert(topic.name);
    for (int32_t number = 0; number < topic.partitions; ++number)
      at_end_->insert(key_of({topic.name, number}, topic.id));
  }
  save();
  return true;
}

std::optional<StartPositions::Plan> StartPositions::plan(rd_kafka_t* client,
                                                         const std::vector<Partition>& partitions) {
  std::set<std::string> names;
  const protocols::kafka::PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [topic, number] : partitions) {
    names.insert(topic);
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), number);
  }
  const protocols::kafka::TopicInfos topics = describe(client, std::move(names));
  if (!topics) return std::nullopt;
  if (!partitions.empty() && rd_kafka_committed(client, list.get(), protocols::kafka::kQueryMillis) != 0)
    return std::nullopt;

  Plan plan;
  std::map<std::string, std::string> ids;
  for (const protocols::kafka::TopicInfo& topic : *topics) {
    if (topic.state == kExists) ids[topic.name] = topic.id;
    if (topic.state == kMissing) plan.trouble = fmt::format("topic {} does not exist", topic.name);
    if (topic.state == kHidden)
      plan.trouble = fmt::format("this user is not authorized to read topic {}", topic.name);
  }
  std::map<Partition, std::string> committed;
  for (const rd_kafka_topic_partition_t& stored : std::span(list->elems, list->cnt)) {
    const Partition partition{stored.topic, stored.partition};
    const bool exists = ids.contains(partition.topic);
    const std::string id = exists ? ids.at(partition.topic) : "";
    // With its offset unknown, any choice could skip or repeat records. If the topic has gone, so will this
    // assignment.
    if (stored.err != RD_KAFKA_RESP_ERR_NO_ERROR && exists) return std::nullopt;
    const std::string_view note(static_cast<const char*>(stored.metadata), stored.metadata_size);
    Start& start = plan.starts[partition] = {From::kBeginning, -1, id};
    if (stored.offset < 0) {
      if (at_end_->contains(key_of(partition, id)) || at_end_->contains(partition.topic))
        start.from = From::kEnd;
    } else if (!id.empty() && note.starts_with(kTopicIdPrefix) && note.substr(kTopicIdPrefix.size()) != id) {
      start.offset = 0;
    } else {
      start = {From::kOffset, stored.offset, id};
      committed.emplace(partition, id);
    }
  }
  note_committed(committed);
  return plan;
}

void StartPositions::note_committed(const std::map<Partition, std::string>& partitions) {
  size_t erased = 0;
  for (const auto& [partition, id] : partitions)
    erased += at_end_->erase(key_of(partition, id)) + at_end_->erase(partition.topic);
  if (erased > 0) save();
}

}  // namespace rollway::sources::kafka

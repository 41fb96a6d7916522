#include <map>
#include <optional>

#include "node/kafka/components.h"
#include "node/kafka/consumer.h"
#include "shared/codec/flume_event.h"
#include "shared/codec/json_reader.h"
#include "shared/event/field_path.h"

namespace rollway::kafka {
namespace {

// Keeps the consumers of stopped sources until they have committed and left their groups.
class Consumers : public Resource {
 public:
  explicit Consumers(Node& node) : worker(node.loop, "rollway-group", 1) {}

  void see_out(std::unique_ptr<Consumer> consumer) {
    Consumer* const key = consumer.get();
    leaving_.emplace(key, std::move(consumer));
    key->leave([this, key] {
      leaving_.erase(key);
      if (leaving_.empty() && on_closed_) on_closed_();
    });
  }

  void close(const Callback& done) override {
    on_closed_ = done;
    for (const auto& [key, consumer] : leaving_) consumer->hurry();
    if (leaving_.empty()) done();
  }

  Workers worker;

 private:
  std::map<Consumer*, std::unique_ptr<Consumer>> leaving_;
  Callback on_closed_;
};

// Makes events of records, as a kafka source's options say.
class Decoder {
 public:
  explicit Decoder(const Json& options)
      : codec_(options["codec"].text()),
        topic_(field_in(options["topic_field"])),
        partition_(field_in(options["partition_field"])),
        offset_(field_in(options["offset_field"])),
        timestamp_(field_in(options["timestamp_field"])),
        key_(field_in(options["key_field"])) {
    for (const JsonMember& header : options["headers"].members())
      headers_.emplace(header.key, FieldPath(header.value.text()));
  }

  Event decode(const Fetched& record, Arena& arena) {
    Event event = decode_value(record.value, arena);
    // A replayed or forwarded event keeps where it first came from.
    const auto lacks = [&event](const std::optional<FieldPath>& field) {
      return field && field->get(event.fields) == nullptr;
    };
    const auto set = [&](const FieldPath& field, Value value) {
      event.fields = field.set_copy(event.fields, value, arena);
    };
    if (lacks(topic_)) set(*topic_, Value::of_text(arena.copy(record.topic)));
    if (lacks(partition_)) set(*partition_, Value::of_integer(record.partition, arena));
    if (lacks(offset_)) set(*offset_, Value::of_integer(record.offset, arena));
    if (lacks(timestamp_) && record.timestamp >= 0)
      set(*timestamp_, Value::of_integer(record.timestamp, arena));
    if (key_ && record.key.data() != nullptr) set(*key_, Value::of_text(arena.copy(record.key)));
    for (const Header& header : record.headers) {
      const auto wanted = headers_.find(header.name);
      if (wanted != headers_.end()) set(wanted->second, Value::of_text(arena.copy(header.value)));
    }
    return event;
  }

  uint64_t undecoded = 0;

 private:
  static std::optional<FieldPath> field_in(const Json& option) {
    return option.is_null() ? std::nullopt : std::optional(FieldPath(option.text()));
  }

  Event decode_value(std::string_view value, Arena& arena) {
    if (codec_ == "json") {
      const std::optional<Value> document = json_.read(value, arena);
      if (document && document->is_object()) return event_of_document(*document, arena);
    }
    const Event raw{value.empty() ? "" : arena.copy(value)};
    if (codec_ == "flume") {
      if (const std::optional<Event> event = flume_event_in(raw.body, arena)) return *event;
    }
    if (codec_ != "raw") ++undecoded;
    return raw;
  }

  static std::optional<Event> flume_event_in(std::string_view bytes, Arena& arena) {
    try {
      ByteReader reader(bytes);
      const Event event = read_flume_event(reader, arena);
      return reader.rest().empty() ? std::optional(event) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  const std::string codec_;
  const std::optional<FieldPath> topic_;
  const std::optional<FieldPath> partition_;
  const std::optional<FieldPath> offset_;
  const std::optional<FieldPath> timestamp_;
  const std::optional<FieldPath> key_;
  std::map<std::string, FieldPath, std::less<>> headers_;
  JsonReader json_;
};

class KafkaSource final : public Source {
 public:
  explicit KafkaSource(const SourceSetup& setup)
      : outlet_(setup.outlet),
        topics_(setup.options["topics"].texts()),
        decoder_(setup.options),
        consumers_(setup.node.resource<Consumers>()),
        consumer_(std::make_unique<Consumer>(setup.node.loop, consumers_.worker,
                                             consumer_config(setup.options, setup.node.permissions))),
        next_turn_(setup.node.loop) {}

  void start() override {
    consumer_->join(topics_, [this] { resume(); });
  }

  void stop() override {
    next_turn_.cancel();
    consumers_.see_out(std::move(consumer_));
  }

  void resume() override {
    if (!outlet_.has_room()) return;
    auto batch = std::make_unique<Batch>();
    Callback on_safe = consumer_->read(
        [&](const Fetched& record) { batch->events.push_back(decoder_.decode(record, batch->arena)); });
    if (!on_safe) return;
    outlet_.emit(std::move(batch), std::move(on_safe));
    next_turn_.start(0ms, [this] { resume(); });
  }

  bool is_exhausted() const override { return consumer_->is_caught_up(); }

  void report(Json& status) const override {
    consumer_->report(status);
    if (decoder_.undecoded > 0) status.set("undecoded", decoder_.undecoded);
  }

 private:
  Outlet& outlet_;
  const std::vector<std::string> topics_;
  Decoder decoder_;
  Consumers& consumers_;
  std::unique_ptr<Consumer> consumer_;
  Timer next_turn_;
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceSetup& setup) { return std::make_unique<KafkaSource>(setup); }

}  // namespace rollway::kafka

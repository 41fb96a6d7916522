#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "shared/base/text.h"
#include "shared/crypto/encoding.h"
#include "shared/wire/batch_encoding.h"
#include "tests/support/otlp.h"

namespace rollway::otlp_test {
namespace {

// One message in both encodings. Its fields are added in the order of their numbers, as Protobuf writes them.
struct Message {
  void add(const std::string& field, std::string_view name, std::string_view value) {
    protobuf += field;
    members.push_back(fmt::format(R"("{}":{})", name, value));
  }
  void add_text(uint32_t tag, std::string_view name, std::string_view text) {
    Arena arena;
    add(nested(tag, text), name, codec::value_as_json(Value::of_text(text), arena));
  }
  void add_message(uint32_t tag, std::string_view name, const Message& message) {
    add(nested(tag, message.protobuf), name, message.json());
  }
  void add_list(uint32_t tag, std::string_view name, const std::vector<Message>& items) {
    std::string fields;
    std::vector<std::string> texts;
    for (const Message& item : items) {
      fields += nested(tag, item.protobuf);
      texts.push_back(item.json());
    }
    add(fields, name, "[" + join(texts, ",") + "]");
  }
  std::string json() const { return "{" + join(members, ",") + "}"; }

  std::string protobuf;
  std::vector<std::string> members;
};

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Message request() {
    Message request;
    request.add_list(1, "resourceLogs", several(1, [this](size_t index) { return resource_logs(index); }));
    return request;
  }

  bool has_bytes_body() const { return has_bytes_body_; }

 private:
  size_t below(size_t end) { return random_() % end; }
  bool maybe() { return below(2) == 0; }

  std::vector<Message> several(size_t least, auto make) {
    std::vector<Message> messages(least + below(3));
    for (size_t i = 0; i < messages.size(); ++i) messages[i] = make(i);
    return messages;
  }

  // Mostly words that mean something to the mapping.
  static std::vector<std::string> words() {
    return {"@bytes",   "@double",  "@map",       "@metadata",          "message",   "level",
            "trace_id", "resource", "attributes", "service.name",       "host.name", "NaN",
            "aGk=",     "WARN",     "é€😀\"\n",   std::string(200, 'x')};
  }
  std::string word() { return words()[below(words().size())]; }

  std::string bytes(size_t size) {
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [this] { return static_cast<char>(random_()); });
    return bytes;
  }

  void maybe_text(Message& message, uint32_t tag, std::string_view name) {
    if (maybe()) message.add_text(tag, name, word());
  }

  void maybe_count(Message& message, uint32_t tag) {
    const uint32_t count = random_() | 1;
    if (maybe()) message.add(varint(tag, count), "droppedAttributesCount", std::to_string(count));
  }

  void maybe_id(Message& message, uint32_t tag, std::string_view name, size_t size) {
    const std::string id = bytes(size);
    if (maybe()) message.add(nested(tag, id), name, fmt::format(R"("{}")", crypto::to_hex(id)));
  }

  void add_time(Message& message, uint32_t tag, std::string_view name) {
    const uint64_t time =
        std::array<uint64_t, 4>{1, UINT64_MAX, random_() | 1, 1'000'000 * (1 + below(9999))}[below(4)];
    message.add(fixed(tag, time), name, fmt::format(R"("{}")", time));
  }

  void add_double(Message& any) {
    using Limits = std::numeric_limits<double>;
    double number = std::array{std::bit_cast<double>(random_()),
                               3.0,
                               -0.0,
                               1e21,
                               Limits::max(),
                               -Limits::infinity(),
                               Limits::quiet_NaN()}[below(7)];
    if (std::isnan(number)) number = Limits::quiet_NaN();
    const std::string text = std::isnan(number)   ? "NaN"
                             : std::isinf(number) ? "-Infinity"
                                                  : fmt::format("{}", number);
    any.add(fixed(4, std::bit_cast<uint64_t>(number)), "doubleValue", fmt::format(R"("{}")", text));
  }

  Message value(size_t depth) {
    Message any;
    Message entries;
    const size_t kind = below(depth < 3 ? 8 : 6);
    const auto number = static_cast<int64_t>(random_()) >> below(64);
    const std::string raw = bytes(below(5));
    if (kind == 1) any.add_text(1, "stringValue", maybe() ? word() : "");
    if (kind == 2) any.add(varint(2, number & 1), "boolValue", (number & 1) != 0 ? "true" : "false");
    if (kind == 3) any.add(varint(3, number), "intValue", std::to_string(number));
    if (kind == 4) add_double(any);
    if (kind == 5) any.add(nested(7, raw), "bytesValue", fmt::format(R"("{}")", crypto::to_base64(raw)));
    if (kind == 6) entries.add_list(1, "values", several(0, [&](size_t) { return value(depth + 1); }));
    if (kind == 7) entries.add_list(1, "values", pairs(depth + 1));
    if (kind >= 6) any.add_message(kind - 1, kind == 6 ? "arrayValue" : "kvlistValue", entries);
    return any;
  }

  std::vector<Message> pairs(size_t depth) {
    const size_t first = below(words().size());
    return several(0, [&](size_t index) {
      Message pair;
      pair.add_text(1, "key", words()[(first + index) % words().size()]);
      pair.add_message(2, "value", value(depth));
      return pair;
    });
  }

  Message record() {
    Message record;
    const size_t severity = below(25);
    const uint32_t flags = random_() | 1;
    if (maybe()) add_time(record, 1, "timeUnixNano");
    if (severity != 0 && maybe())
      record.add(varint(2, static_cast<int64_t>(severity)), "severityNumber", std::to_string(severity));
    maybe_text(record, 3, "severityText");
    if (const Message body = value(0); !body.protobuf.empty()) {
      record.add_message(5, "body", body);
      has_bytes_body_ |= body.protobuf.starts_with(key_of(7, 2));
    }
    record.add_list(6, "attributes", pairs(0));
    maybe_count(record, 7);
    if (maybe()) record.add(fixed(8, flags), "flags", std::to_string(flags));
    maybe_id(record, 9, "traceId", 16);
    maybe_id(record, 10, "spanId", 8);
    add_time(record, 11, "observedTimeUnixNano");
    maybe_text(record, 12, "eventName");
    return record;
  }

  // The sink writes a group's schema URL before its items. The index keeps groups from being equal.
  Message scope_logs(size_t index) {
    Message scope;
    scope.add_text(1, "name", std::to_string(index));
    maybe_text(scope, 2, "version");
    scope.add_list(3, "attributes", pairs(0));
    maybe_count(scope, 4);
    Message logs;
    logs.add_message(1, "scope", scope);
    maybe_text(logs, 3, "schemaUrl");
    logs.add_list(2, "logRecords", several(1, [this](size_t) { return record(); }));
    return logs;
  }

  Message entity_ref() {
    Message entity;
    maybe_text(entity, 1, "schemaUrl");
    entity.add_text(2, "type", word());
    entity.add(nested(3, "a") + nested(3, "b"), "idKeys", R"(["a","b"])");
    if (maybe()) entity.add(nested(4, "c"), "descriptionKeys", R"(["c"])");
    return entity;
  }

  Message resource_logs(size_t index) {
    Message resource;
    resource.add_list(1, "attributes", pairs(0));
    maybe_count(resource, 2);
    resource.add_list(3, "entityRefs", several(0, [this](size_t) { return entity_ref(); }));
    Message logs;
    if (!resource.protobuf.empty()) logs.add_message(1, "resource", resource);
    logs.add_text(3, "schemaUrl", std::to_string(index));
    logs.add_list(2, "scopeLogs", several(1, [this](size_t place) { return scope_logs(place); }));
    return logs;
  }

  std::mt19937_64 random_;
  bool has_bytes_body_ = false;
};

std::unique_ptr<Batch> through_disk(const Batch& batch) {
  std::string stored;
  wire::encode_batch(batch, wire::Compression::kNone, stored);
  return wire::decode_batch(stored, size_t{1} << 24);
}

TEST(OtlpRoundTrip, TheSinkSendsTheBytesThatTheSourceReceived) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const Message request = Generator(seed).request();
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, request.json()));
    const auto batch = receive(request.protobuf);
    ASSERT_EQ(send(*batch), request.protobuf);
    ASSERT_EQ(send(*through_disk(*batch)), request.protobuf);
    ASSERT_EQ(send(*receive(request.json(), Encoding::kJson)), request.protobuf);
  }
}

TEST(OtlpRoundTrip, TheJsonCodecKeepsAllButABodyOfBytes) {
  size_t tried = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Generator generator(seed);
    const Message request = generator.request();
    if (generator.has_bytes_body()) continue;
    const auto batch = receive(request.protobuf);
    Batch reread;
    for (const Event& event : batch->events) add_document(reread, codec::event_as_json(event));
    ASSERT_EQ(send(reread), request.protobuf) << "seed " << seed << ": " << request.json();
    ++tried;
  }
  EXPECT_GT(tried, 50);
}

}  // namespace
}  // namespace rollway::otlp_test

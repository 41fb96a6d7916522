// A file's bytes, through a deserializer. The first byte says which. The records must not depend on the
// reads.

#include <array>

#include "shared/base/error.h"
#include "shared/catalog/builtin.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/topology/topology.h"
#include "tests/fuzz/target.h"
#include "tests/shared/deserializers/feed.h"

namespace rollway {
namespace {

constexpr std::array kFormats{
    R"("max_record": "64B", "multiline": {"preset": "java"})",
    R"("max_record": "64B", "encoding": "UTF-16")",
    R"("max_record": "64B", "deserializer": {"type": "container"}, "multiline": {"preset": "python"})",
    R"("deserializer": {"type": "avro"})",
    R"("max_record": "256B", "multiline": {"preset": "auto"})",
    R"("max_record": "64B", "multiline": {"preset": "csv"})",
};

}  // namespace

std::vector<std::string> fuzz_seeds() {
  using namespace std::string_literals;
  const std::string schema = R"({"type": "record", "name": "R", "fields": [{"name": "a", "type": "string"},
      {"name": "b", "type": ["null", {"type": "array", "items": "R"}, {"type": "map", "values": "int"}]}]})";
  return {
      "0\xEF\xBB\xBFstart\r\njava.lang.Error: x\n\tat a.B(B.java:1)\nCaused by: y\nnext",
      "1\xFF\xFEh\0i\0\r\0\n\0\x3D\xD8\0\xDE\n\0"s,
      R"(22024-05-06T07:08:09Z stdout P a
2024-05-06T07:08:09Z stderr F b
{"log":"c\n","stream":"stdout","time":"2024-05-06T07:08:09Z"}
)",
      "3" + deserializers::avro_header(schema) +
          deserializers::avro_block(1, deserializers::avro_text("hi") + deserializers::avro_long(0)),
      "3" + deserializers::avro_header(R"("int")", "deflate") + deserializers::avro_block(1, "\x63\x02\x00"s),
      "42024-05-06 07:08:09 failed:\nselect\njava.lang.Error: x\n{}\n\tat a.B(B.java:1)\nError: y\nnext\n",
      "5a,\"b\n\"\"c\",d\ne\n",
  };
}

void fuzz(std::string_view input) {
  // Avro's records may take no bytes, so a few bytes can stand for more than is worth keeping.
  constexpr size_t kMaxRecords = 10'000;
  if (input.empty()) return;
  deserializers::ReaderFactory factory =
      deserializers::factory_with(kFormats[static_cast<uint8_t>(input.front() - '0') % kFormats.size()]);
  input.remove_prefix(1);
  const auto records_in_reads_of = [&](size_t piece) {
    const auto reader = factory.open({});
    Batch batch;
    while ((reader->next_offset() < input.size() || reader->has_backlog()) && !reader->damage()) {
      if (batch.events.size() > kMaxRecords) throw Error("too many records");
      reader->read(batch.arena.copy(input.substr(reader->next_offset(), reader->has_backlog() ? 0 : piece)),
                   batch, {});
    }
    reader->finish(batch);
    deserializers::Records records;
    for (const Event& event : batch.events) records.emplace_back(event.body);
    return records;
  };
  ROLLWAY_CHECK(records_in_reads_of(input.size()) == records_in_reads_of(7));
}

}  // namespace rollway

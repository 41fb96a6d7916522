#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "shared/catalog/builtin.h"
#include "shared/catalog/common/files.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/topology/topology.h"
#include "shared/wire/bytes.h"

namespace rollway::deserializers {

using Records = std::vector<std::string>;

// `options` are JSON members of a tail source.
inline Json source_with(const std::string& options) {
  static const topology::Catalog catalog = catalog::builtin_catalog();
  return topology::parse_component(R"({"type": "tail", "paths": ["/a"], )" + options + "}",
                                   topology::ComponentKind::kSource, catalog);
}

inline ReaderFactory factory_with(const std::string& options) {
  const auto source = topology::read_options<catalog::FileSourceOptions>(source_with(options));
  return ReaderFactory(source.reading, "", source.path_field, source.name_field);
}

// A growing file and its reader. Each batch is gone before the next read, as a node's may be.
class Feed {
 public:
  explicit Feed(const std::string& options) : factory(factory_with(options)), reader(factory.open({})) {}

  Feed& append(std::string_view bytes, size_t piece = 1 << 20) {
    file += bytes;
    while ((reader->next_offset() < file.size() || reader->has_backlog()) && !reader->damage()) {
      Batch batch;
      const std::string_view next =
          std::string_view(file).substr(reader->next_offset(), reader->has_backlog() ? 0 : piece);
      reader->read(batch.arena.copy(next), batch, time);
      collect(batch);
    }
    return *this;
  }

  Feed& restart() {
    reader = factory.open(reader->checkpoint());
    return *this;
  }

  Feed& wait(Millis delay, Millis timeout = 1min) {
    time += delay;
    Batch batch;
    reader->expire(batch, time, timeout);
    collect(batch);
    return *this;
  }

  const Records& finish() {
    Batch batch;
    append("").reader->finish(batch);
    collect(batch);
    return records;
  }

  std::string damage() const { return reader->damage() ? reader->damage()->what() : ""; }

  int64_t count(std::string_view name) const {
    status::Source report;
    factory.report(report);
    return to_json(report)["reading"][name].integer();
  }

  ReaderFactory factory;
  std::unique_ptr<Reader> reader;
  std::string file;
  Instant time;
  Records records;
  Records fields;  // as JSON

 private:
  void collect(const Batch& batch) {
    for (const Event& event : batch.events) {
      EXPECT_TRUE(event.has_body());
      records.emplace_back(event.body);
      fields.push_back(event.fields.to_json().dump());
    }
  }
};

inline Records records_of(const std::string& options, std::string_view bytes) {
  return Feed(options).append(bytes).finish();
}

// Avro's encodings of a number and of a string, and a container file with the null codec.
inline std::string avro_long(int64_t number) {
  std::string bytes;
  wire::append_zigzag(number, bytes);
  return bytes;
}

inline std::string avro_text(const std::string& text) { return avro_long(std::ssize(text)) + text; }

constexpr const char* kSync = "0123456789abcdef";

inline std::string avro_header(const std::string& schema, const std::string& codec = "null") {
  return "Obj\x01" + avro_long(2) + avro_text("avro.schema") + avro_text(schema) + avro_text("avro.codec") +
         avro_text(codec) + avro_long(0) + kSync;
}

inline std::string avro_block(int64_t count, const std::string& records) {
  return avro_long(count) + avro_text(records) + kSync;
}

}  // namespace rollway::deserializers

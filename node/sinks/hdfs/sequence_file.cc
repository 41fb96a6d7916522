#include "node/sinks/hdfs/sequence_file.h"

#include <bit>

#include "shared/base/digits.h"
#include "shared/base/random.h"
#include "shared/base/units.h"
#include "shared/wire/bytes.h"

namespace rollway::sinks::hdfs {
namespace {

using compression::Format;

// Both are Hadoop's defaults.
constexpr size_t kSyncInterval = 100 * kKiB;
constexpr size_t kBlockSize = 1'000'000;

constexpr uint32_t kKeySize = 8;
constexpr uint32_t kLengthSize = 4;
// Stands in the place of a record's length, before a sync marker.
constexpr uint32_t kSyncEscape = 0xFFFFFFFF;

void append_text(std::string_view text, std::string& out) {
  append_vint(text.size(), out);
  out += text;
}

// Flume's key is the header `timestamp`, which events from Flume have as a field.
void append_key(const Event& event, const Batch& batch, std::string& out) {
  const Value* header = event.fields.find("timestamp");
  const std::optional<int64_t> given =
      header != nullptr ? parse_number<int64_t>(header->text()) : std::nullopt;
  const auto time = static_cast<uint64_t>(given ? *given : text::event_time(event, batch));
  wire::append_big_endian(static_cast<uint32_t>(time >> 32), out);
  wire::append_big_endian(static_cast<uint32_t>(time), out);
}

void append_value(std::string_view record, std::string& out) {
  wire::append_big_endian(record.size(), out);
  out += record;
}

class SequenceFileEncoder : public objects::ObjectEncoder {
 public:
  SequenceFileEncoder(codec::Codec::Form form, Format compression)
      : codec_(form), compression_(compression) {}

  void add(const Batch& batch, std::string& out) override {
    write_header_once(out);
    Arena arena;
    const std::vector<std::string_view> records = codec_.encode(batch, arena);
    for (size_t i = 0; i < records.size(); ++i) {
      is_compressed() ? add_to_block(batch.events[i], batch, records[i], out)
                      : write_record(batch.events[i], batch, records[i], out);
    }
  }

  void finish(std::string& out) override {
    write_header_once(out);
    if (block_.count > 0) write_block(out);
  }

 private:
  struct Block {
    uint32_t count = 0;
    std::string key_sizes;
    std::string keys;
    std::string value_sizes;
    std::string values;
  };

  bool is_compressed() const { return compression_ != Format::kNone; }

  void write_header_once(std::string& out) {
    if (std::exchange(has_header_, true)) return;
    out += "SEQ\x06";
    append_text("org.apache.hadoop.io.LongWritable", out);
    append_text("org.apache.hadoop.io.BytesWritable", out);
    out.append(2, is_compressed() ? '\1' : '\0');  // compressed, and by blocks
    if (is_compressed()) {
      append_text(compression_ == Format::kGzip ? "org.apache.hadoop.io.compress.GzipCodec"
                                                : "org.apache.hadoop.io.compress.ZStandardCodec",
                  out);
    }
    wire::append_big_endian(0, out);  // entries of metadata
    out += sync_marker_;
  }

  // A reader of a split starts at the next of these.
  void write_sync(std::string& out) {
    wire::append_big_endian(kSyncEscape, out);
    out += sync_marker_;
    since_sync_ = 0;
  }

  void write_record(const Event& event, const Batch& batch, std::string_view record, std::string& out) {
    if (since_sync_ >= kSyncInterval) write_sync(out);
    const size_t start = out.size();
    wire::append_big_endian(kKeySize + kLengthSize + record.size(), out);
    wire::append_big_endian(kKeySize, out);
    append_key(event, batch, out);
    append_value(record, out);
    since_sync_ += out.size() - start;
  }

  void add_to_block(const Event& event, const Batch& batch, std::string_view record, std::string& out) {
    ++block_.count;
    append_vint(kKeySize, block_.key_sizes);
    append_key(event, batch, block_.keys);
    append_vint(kLengthSize + record.size(), block_.value_sizes);
    append_value(record, block_.values);
    if (block_.keys.size() + block_.values.size() >= kBlockSize) write_block(out);
  }

  void write_block(std::string& out) {
    write_sync(out);
    append_vint(block_.count, out);
    for (std::string* part : {&block_.key_sizes, &block_.keys, &block_.value_sizes, &block_.values}) {
      std::string stream;
      const auto compressor = compression::StreamCompressor::make(compression_);
      compressor->write(*part, stream);
      compressor->finish(stream);
      append_text(stream, out);
      part->clear();
    }
    block_.count = 0;
  }

  const codec::Codec codec_;
  const Format compression_;
  const std::string sync_marker_ = random_token(8);  // 16 bytes that no event can foresee
  bool has_header_ = false;
  size_t since_sync_ = 0;
  Block block_;
};

}  // namespace

std::unique_ptr<objects::ObjectEncoder> make_sequence_file_encoder(codec::Codec::Form form,
                                                                   Format compression) {
  return std::make_unique<SequenceFileEncoder>(form, compression);
}

void append_vint(uint32_t number, std::string& out) {
  const int size = (static_cast<int>(std::bit_width(number)) + 7) / 8;
  if (number > 127) out += static_cast<char>(-112 - size);
  for (int byte = std::max(size, 1) - 1; byte >= 0; --byte) out += static_cast<char>(number >> (8 * byte));
}

}  // namespace rollway::sinks::hdfs

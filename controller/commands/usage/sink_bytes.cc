#include "controller/commands/usage/sink_bytes.h"

#include <algorithm>

#include "shared/codec/codec.h"
#include "shared/codec/flume_event.h"
#include "shared/compression/compressor.h"
#include "shared/event/parsed_body.h"
#include "shared/json/escape.h"
#include "shared/wire/batch_encoding.h"

namespace rollway::commands {
namespace {

using Form = codec::Codec::Form;

Form form_of(const std::string& codec) {
  if (codec == "json") return Form::kJson;
  return codec == "header_and_text" ? Form::kHeaderAndText : Form::kRaw;
}

// How much of a record is the body, and how much the fields.
EventBytes split_record(std::string_view record, const Event& event, Form form) {
  constexpr std::string_view kMessageKey = R"("message":,)";
  constexpr std::string_view kHeaderMarks = "{} ";
  size_t body = event.body.size();
  size_t marks = form == Form::kHeaderAndText ? kHeaderMarks.size() : 0;
  if (form == Form::kJson) {
    body =
        event.has_body() && !has_parsed_body(event) ? kMessageKey.size() + json_string_size(event.body) : 0;
    marks = 1;  // two braces, less the last member's comma
  }
  return {static_cast<double>(record.size()), static_cast<double>(body),
          static_cast<double>(record.size() - std::min(record.size(), body + marks))};
}

// The binary form shares keys and fields between events, so only the batch has an exact size. What it takes
// beyond the bodies is divided by the size of the fields that an event does not share with the one before it.
EncodedBatch encode_for_relay(const Batch& batch) {
  EncodedBatch encoded;
  wire::encode_batch(batch, wire::Compression::kNone, encoded.bytes);
  Arena arena;
  auto rest = static_cast<double>(encoded.bytes.size());
  double parts = 0;
  const Event* previous = nullptr;
  for (const Event& event : batch.events) {
    const bool is_shared = previous != nullptr && event.fields.same_as(previous->fields);
    const size_t fields =
        is_shared || event.fields.members().empty() ? 0 : codec::value_as_json(event.fields, arena).size();
    encoded.events.push_back({0, static_cast<double>(event.body.size()), static_cast<double>(fields)});
    rest -= encoded.events.back().body;
    parts += 1 + encoded.events.back().fields;
    previous = &event;
  }
  for (EventBytes& bytes : encoded.events) {
    bytes.fields *= rest / parts;
    bytes.total = bytes.body + bytes.fields + rest / parts;
  }
  return encoded;
}

}  // namespace

EncodedBatch encode_for_sink(const catalog::SinkFormat& sink, const Batch& batch, bool wants_bytes) {
  if (sink.codec == "none") return {std::vector<EventBytes>(batch.events.size())};
  if (sink.codec == "relay") return encode_for_relay(batch);
  const Form form = form_of(sink.codec);
  const bool is_flume_event = sink.codec == "flume" || sink.type == "avro";
  Arena arena;
  const std::vector<std::string_view> records = codec::Codec(form).encode(batch, arena);
  EncodedBatch encoded;
  encoded.events.reserve(records.size());
  std::string wrapped;
  for (size_t i = 0; i < records.size(); ++i) {
    std::string_view record = records[i];
    EventBytes bytes = split_record(record, batch.events[i], form);
    if (is_flume_event) {
      wrapped.clear();
      codec::append_flume_event({record, batch.events[i].fields}, arena, wrapped);
      record = wrapped;
      bytes.fields += static_cast<double>(record.size()) - bytes.total;
    }
    bytes.total = static_cast<double>(std::ssize(record) + sink.framing);
    encoded.events.push_back(bytes);
    if (wants_bytes) encoded.bytes.append(record).append(sink.framing, '\n');
  }
  return encoded;
}

size_t compressed_size(const std::string& algorithm, std::string bytes) {
  if (algorithm == "lz4" || algorithm == "snappy") {
    // The binary form of a batch is where the project uses LZ4.
    Batch batch;
    batch.events.push_back({bytes});
    std::string compressed;
    wire::encode_batch(batch, wire::Compression::kLz4, compressed);
    return compressed.size() - wire::kBatchHeaderSize;
  }
  const auto format = algorithm == "zstd" ? compression::Format::kZstd : compression::Format::kGzip;
  return compression::MessageCompressor(format).compress(std::move(bytes)).size();
}

}  // namespace rollway::commands

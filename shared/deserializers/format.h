#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "shared/deserializers/encoding.h"
#include "shared/deserializers/multiline.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/event/field_path.h"
#include "shared/status/status.h"

// What the readers of one ReaderFactory share. Internal to this folder.
namespace rollway::deserializers {

enum RecordFlag : uint8_t { kTruncated = 1, kUnterminated = 2, kSplit = 4 };
enum StdStream : uint8_t { kStdout, kStderr };

// Set in the offset of a record that began in the previous file, to keep it apart from this file's own.
constexpr uint64_t kCarried = uint64_t{1} << 63;

// The fields that the topology asks for. Batches pin this, since their events view its keys.
struct FieldNames {
  std::optional<FieldPath> path;
  std::optional<FieldPath> name;
  std::optional<FieldPath> offset;
  std::optional<FieldPath> flags;
  std::optional<FieldPath> stream;
  std::optional<FieldPath> time;
  std::optional<FieldPath> schema;
};

struct Format {
  enum class Kind : uint8_t { kLine, kContainer, kAvro, kPlugin };

  Kind kind = Kind::kLine;
  size_t max_record = 0;
  std::optional<Encoding> encoding;
  std::optional<Multiline> multiline;
  std::optional<StdStream> only_stream;
  bool has_literal_schema = false;
  std::function<size_t(std::string_view bytes, uint64_t offset, bool at_end, Batch& batch)> plugin;
  std::shared_ptr<const FieldNames> fields;
  status::Reading counts;
};

// Why a file that begins with `start` would be garbage as lines of this format, or "".
std::string check_bom(const Format& format, std::string_view start);

// Some text and where it came from: a line, a fragment of one, or a whole record.
struct Piece {
  std::string_view text;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t cut = 0;  // bytes left out so far
  uint8_t flags = 0;
  std::optional<StdStream> stream;
  std::string_view time;
};

// Adds events to a batch, with the fields that the topology asks for.
class Output {
 public:
  Output(Format& format, const std::string& path, Batch& batch);

  // The fields that all events share, and whether an unflagged event has no others.
  Value common() const { return common_; }
  bool is_uniform() const { return !names_.offset && !names_.stream && !names_.time; }
  void share(const FieldPath& field, std::string_view text);

  // The record's text and time must live as long as the batch.
  void add(const Piece& record);
  // For an event that is in the batch already.
  void decorate(Event& event);

  Batch& batch;

 private:
  Value flags_of(uint8_t flags);

  status::Reading& counts_;
  const FieldNames& names_;
  Value common_ = Value::of_object();
};

std::unique_ptr<Reader> open_lines(Format& format, const Checkpoint& from);
std::unique_ptr<Reader> open_avro(Format& format, const Checkpoint& from);
std::unique_ptr<Reader> open_plugin(Format& format, const Checkpoint& from);

}  // namespace rollway::deserializers

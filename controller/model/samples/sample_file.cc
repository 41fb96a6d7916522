#include "controller/model/samples/sample_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/catalog/common/files.h"
#include "shared/catalog/sources/lumberjack.h"
#include "shared/codec/json_reader.h"
#include "shared/compression/archive_format.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/text/civil_time.h"

namespace rollway::model {
namespace {

constexpr size_t kReadSize = 256 * kKiB;

// The bytes of a sample, decompressed if its first bytes or its name say so.
class SampleBytes {
 public:
  SampleBytes(const Fd& file, std::string name) : file_(file), name_(std::move(name)) {
    fill();
    format_ = compression::format_by_content(pending_, name_);
    if (format_ != nullptr && !format_->algorithm)
      throw Error("{} is a {} archive; unpack it, and give one log file", printable(name_), format_->name);
  }

  // Returns how much of `output` it filled, which is 0 only at the end.
  size_t read(std::span<char> output) {
    for (std::span<char> room = output; !has_ended_;) {
      if (pending_.empty()) fill();
      const bool has_input = !pending_.empty();
      if (format_ == nullptr) {
        const size_t size = pending_.copy(output.data(), output.size());
        pending_.remove_prefix(size);
        return size;
      }
      if (!has_input && !stream_) break;
      expand(room);
      if (room.size() < output.size()) return output.size() - room.size();
      if (!has_input && stream_)
        throw Error("{}: the {} data is cut short; copy the file again", printable(name_), format_->name);
    }
    return 0;
  }

 private:
  void fill() {
    const ssize_t size = ::read(file_.get(), buffer_.data(), buffer_.size());
    if (size < 0) throw system_error("cannot read", name_);
    pending_ = {buffer_.data(), static_cast<size_t>(size)};
  }

  // One stream may follow another, as after `cat a.gz b.gz`. In a zip file, its directory follows.
  void expand(std::span<char>& room) {
    if (!stream_) stream_ = compression::Decompressor::make(*format_->algorithm);
    try {
      if (!stream_->expand(pending_, room)) return;
    } catch (const Error& error) {
      throw Error("{}: the {} data is damaged: {}", printable(name_), format_->name, error.what());
    }
    stream_.reset();
    has_ended_ = format_->algorithm == compression::Decompressor::Algorithm::kZip;
  }

  const Fd& file_;
  const std::string name_;
  std::string buffer_ = std::string(kReadSize, '\0');
  std::string_view pending_;
  const compression::ArchiveFormat* format_ = nullptr;
  std::unique_ptr<compression::Decompressor> stream_;
  bool has_ended_ = false;
};

int64_t time_of_receipt(const std::string& flag) {
  if (flag.empty()) return epoch_millis();
  const std::optional<text::CivilTime> time = text::parse_iso_time(flag);
  if (!time) throw Error("--time: {} is not a time; write one as 2024-05-06T07:08:09Z", quote(flag));
  return time->epoch_millis();
}

// A source that has no deserializer gets the default one, which reads lines.
deserializers::ReaderFactory factory_of(const Json& source, const std::string& plugin_dir) {
  const bool reads_bytes = source.has("deserializer");
  auto options = topology::read_options<catalog::FileSourceOptions>(reads_bytes ? source : Json());
  if (!reads_bytes) options.reading.max_record = 64 * kMiB;
  return {options.reading, plugin_dir, options.path_field, options.name_field};
}

// Replaces each line by the event that it describes. Stops at the first bad line, and returns its error.
std::optional<Error> read_documents(Batch& batch, size_t& line) {
  codec::JsonReader json;
  std::vector<Event> lines;
  lines.swap(batch.events);
  for (const Event& event : lines) {
    ++line;
    if (trim(event.body).empty()) continue;
    const std::optional<Value> document = json.read(event.body, batch.arena);
    if (!document || !document->is_object()) {
      return Error(R"(line {}: {}; each line must be one event, as in {{"message": "..."}})", line,
                   document ? "this is not an object" : json.error());
    }
    batch.events.push_back(codec::event_of_document(*document, batch.arena));
    batch.events.back().offset = event.offset;
  }
  return std::nullopt;
}

}  // namespace

Fd open_sample(const SampleArguments& arguments) {
  return arguments.input == "-" ? Fd(::dup(STDIN_FILENO)) : open_file(arguments.input, O_RDONLY);
}

Json read_sample(const Fd& file, const SampleArguments& arguments, const Json& source,
                 const std::function<void(const BatchPtr&)>& take) {
  SampleBytes input(file, arguments.input);
  const bool has_documents =
      arguments.documents || topology::type_of(source) == catalog::sources::LumberjackOptions::kType;
  const int64_t received = time_of_receipt(arguments.time);
  deserializers::ReaderFactory factory = factory_of(source, arguments.plugin_dir);
  const std::unique_ptr<deserializers::Reader> reader = factory.open({});
  reader->path = arguments.path.empty() ? arguments.input : arguments.path;

  size_t line = 0;
  for (bool is_done = false; !is_done;) {
    const auto batch = std::make_shared<Batch>();
    batch->received = received;
    batch->origin = checksum(reader->path) | 1;
    if (reader->has_backlog()) {
      reader->read({}, *batch, now());
    } else {
      char* bytes = batch->arena.allocate(kReadSize);
      const size_t size = input.read({bytes, kReadSize});
      if (size > 0) reader->read({bytes, size}, *batch, now());
      if (size == 0) reader->finish(*batch);
      is_done = size == 0;
    }
    std::optional<Error> error = has_documents ? read_documents(*batch, line) : std::nullopt;
    if (!error) error = reader->damage();
    take(batch);
    if (error) throw Error("{}: {}", printable(arguments.input), error->what());
  }
  status::Source status;
  factory.report(status);
  return to_json(status)["reading"];
}

}  // namespace rollway::model

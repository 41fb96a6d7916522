#include "controller/commands/test/sample.h"

#include <fcntl.h>
#include <unistd.h>

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/codec/json_reader.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/text/civil_time.h"

namespace rollway::commands {
namespace {

constexpr size_t kPiece = 256 * kKiB;

int64_t time_of_receipt(const std::string& flag) {
  if (flag.empty()) return epoch_millis();
  const std::optional<text::CivilTime> time = text::parse_iso_time(flag);
  if (!time) throw Error("--time: {} is not a time; write one as 2024-05-06T07:08:09Z", quote(flag));
  return time->epoch_millis();
}

std::unique_ptr<deserializers::ReaderFactory> factory_of(const Json& source, const TestArguments& arguments) {
  if (source.has("deserializer"))
    return std::make_unique<deserializers::ReaderFactory>(source, arguments.plugin_dir);
  return std::make_unique<deserializers::ReaderFactory>(
      Json::object({{"deserializer", Json::object({{"type", "line"}})}, {"max_record", 64 * kMiB}}));
}

// Replaces each line by the event that it describes. Returns what is wrong with the first bad one, or "".
std::string read_documents(Batch& batch, size_t& line) {
  codec::JsonReader json;
  std::vector<Event> lines;
  lines.swap(batch.events);
  for (const Event& event : lines) {
    ++line;
    if (trim(event.body).empty()) continue;
    const std::optional<Value> document = json.read(event.body, batch.arena);
    if (!document || !document->is_object()) {
      return fmt::format(R"(line {}: {}; each line must be one event, as in {{"message": "..."}})", line,
                         document ? "this is not an object" : json.error());
    }
    batch.events.push_back(codec::event_of_document(*document, batch.arena));
    batch.events.back().offset = event.offset;
  }
  return "";
}

}  // namespace

Json read_sample(const TestArguments& arguments, const Json& source,
                 const std::function<void(const BatchPtr&)>& take) {
  const Fd file = arguments.input == "-" ? Fd(::dup(STDIN_FILENO)) : open_file(arguments.input, O_RDONLY);
  const bool has_documents = arguments.documents || source["type"].text() == "lumberjack";
  const int64_t received = time_of_receipt(arguments.time);
  const std::unique_ptr<deserializers::ReaderFactory> reading = factory_of(source, arguments);
  const std::unique_ptr<deserializers::Reader> reader = reading->open({});
  reader->path = arguments.path.empty() ? arguments.input : arguments.path;

  size_t line = 0;
  for (bool is_done = false; !is_done;) {
    const auto batch = std::make_shared<Batch>();
    batch->received = received;
    batch->origin = checksum(reader->path) | 1;
    if (reader->has_backlog()) {
      reader->read({}, *batch, now());
    } else {
      char* bytes = batch->arena.allocate(kPiece);
      const ssize_t size = ::read(file.get(), bytes, kPiece);
      if (size < 0) throw system_error("cannot read", arguments.input);
      if (size > 0) reader->read({bytes, static_cast<size_t>(size)}, *batch, now());
      if (size == 0) reader->finish(*batch);
      is_done = size == 0;
    }
    const std::string fault = has_documents ? read_documents(*batch, line) : "";
    take(batch);
    if (!fault.empty()) throw Error("{}: {}", printable(arguments.input), fault);
    if (!reader->damage().empty()) throw Error("{}: {}", printable(arguments.input), reader->damage());
  }
  status::Source status;
  reading->report(status);
  return to_json(status)["reading"];
}

}  // namespace rollway::commands

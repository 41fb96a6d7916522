#include "shared/deserializers/format.h"

#include <array>

#include "shared/base/path.h"

namespace rollway::deserializers {
namespace {

Value flags_of(uint8_t flags, Arena& arena) {
  constexpr std::array<std::string_view, 3> kNames{"truncated", "unterminated", "split"};
  auto* items = arena.allocate_array<Value>(kNames.size());
  size_t count = 0;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((flags >> bit & 1) != 0) items[count++] = Value::of_text(kNames[bit]);
  }
  return Value::of_list({items, count});
}

}  // namespace

std::optional<Error> check_bom(const Format& format, std::string_view start) {
  const std::string_view marked = encoding_by_mark(start);
  if (marked.empty() || (format.encoding && format.encoding->newline(false).size() > 1)) return std::nullopt;
  return Error(R"(it begins with the byte order mark of {0}; set "encoding": "{0}")", marked);
}

Output::Output(Format& format, const std::string& path, Batch& batch)
    : format(format), batch(batch), names_(*format.fields) {
  batch.pin(format.fields);
  if (names_.path) share(*names_.path, path);
  if (names_.name) share(*names_.name, name_in(path));
}

void Output::share(const FieldPath& field, std::string_view text) {
  common_ = field.set(common_, Value::of_text(batch.arena.copy(text)), batch.arena);
}

void Output::add(const Piece& record) {
  Arena& arena = batch.arena;
  Value fields = common_;
  if (names_.offset) {
    const auto offset = static_cast<int64_t>(record.start & ~kCarried);
    fields = names_.offset->set(fields, Value::of_integer(offset, arena), arena);
  }
  if (names_.stream && record.stream) {
    fields =
        names_.stream->set(fields, Value::of_text(record.stream == kStdout ? "stdout" : "stderr"), arena);
  }
  if (names_.time && !record.time.empty())
    fields = names_.time->set(fields, Value::of_text(record.time), arena);

  if (const uint8_t flags = record.flags | (record.cut > 0 ? kTruncated : 0); flags != 0) {
    format.counts.truncated_bytes += record.cut;
    format.counts.truncated_records += record.cut > 0 ? 1 : 0;
    format.counts.unterminated_records += (flags & kUnterminated) != 0 ? 1 : 0;
    format.counts.split_records += (flags & kSplit) != 0 ? 1 : 0;
    if (names_.flags) fields = names_.flags->set(fields, flags_of(flags, arena), arena);
  }
  // An empty line still has a body.
  batch.events.push_back({record.text.empty() ? std::string_view("") : record.text, fields, record.start});
}

void Output::decorate(Event& event) {
  if (event.fields.members().empty()) {
    event.fields = common_;
  } else {
    for (const auto* field : {&names_.path, &names_.name}) {
      const Value* value = *field ? (*field)->get(common_) : nullptr;
      if (value != nullptr) event.fields = (*field)->set(event.fields, *value, batch.arena);
    }
  }
  if (names_.offset) {
    const Value offset = Value::of_integer(static_cast<int64_t>(event.offset), batch.arena);
    event.fields = names_.offset->set(event.fields, offset, batch.arena);
  }
}

}  // namespace rollway::deserializers

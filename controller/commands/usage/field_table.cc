#include "controller/commands/usage/field_table.h"

#include <algorithm>
#include <tuple>

#include "shared/base/clip.h"
#include "shared/codec/codec.h"
#include "shared/event/parsed_body.h"
#include "shared/json/escape.h"

namespace rollway::commands {
namespace {

constexpr size_t kMaxNames = 8192;
constexpr size_t kMaxNameSize = 256;
constexpr size_t kMaxDepth = 8;
constexpr size_t kMaxExampleSize = 200;

// A dot stays as it is, since "a.b" names both the nested field and the key with a dot.
void append_key(std::string_view key, std::string& name) {
  if (!name.empty()) name += '.';
  for (const char c : key) {
    if (c == '*' || c == '[' || c == '\\') name += '\\';
    name += c;
  }
}

}  // namespace

void FieldTable::add(const Event& event, int64_t number, const EventBytes& bytes, double weight) {
  if (entries_.size() >= kMaxNames) make_room();
  Arena arena;
  Value fields = event.fields;
  double field_bytes = bytes.fields;
  // A body that is parsed JSON shrinks when a step removes one of its fields, so it counts as those fields.
  const std::optional<Value> document = bytes.body > 0 && bytes.fields == 0 && has_parsed_body(event)
                                            ? json_.read(event.body, arena)
                                            : std::nullopt;
  if (document && document->is_object()) {
    fields = *document;
    field_bytes = bytes.body - 1;
  } else if (bytes.body > 0) {
    count(*entry_of("@body", Value::of_text(event.body), arena), number, bytes.body, weight);
  }
  if (field_bytes <= 0) return;

  parts_.clear();
  size_t size = 0;
  for (const Member& member : fields.members()) {
    const bool is_hidden = member.key == "message" && event.has_body() && !has_parsed_body(event);
    if (member.key != kMetadata && !is_hidden) size += measure_member(member, 1, arena);
  }
  // Under the `json` codec the factor is 1. Other formats divide their bytes in the same proportions.
  for (const Part& part : parts_)
    count(*part.entry, number, field_bytes * static_cast<double>(part.size) / static_cast<double>(size),
          weight);
}

size_t FieldTable::measure(Value value, size_t depth, Arena& arena) {
  if (value.is_text()) return json_string_size(value.text());
  if (value.is_scalar()) return value.text().size();
  if (depth >= kMaxDepth || (value.members().empty() && value.items().empty()))
    return codec::value_as_json(value, arena).size();
  size_t size = 1;
  for (const Value& item : value.items()) size += measure(item, depth + 1, arena) + 1;
  for (const Member& member : value.members()) size += measure_member(member, depth + 1, arena);
  return size;
}

size_t FieldTable::measure_member(const Member& member, size_t depth, Arena& arena) {
  const size_t parent_size = name_.size();
  append_key(member.key.substr(0, kMaxNameSize + 1), name_);
  const bool is_listed = name_.size() <= kMaxNameSize && !member.key.empty();
  // With the colon and the comma.
  const size_t size =
      json_string_size(member.key) + 2 + measure(member.value, is_listed ? depth : kMaxDepth, arena);
  if (is_listed && (entries_.size() < 2 * kMaxNames || entries_.contains(name_)))
    parts_.push_back({entry_of(name_, member.value, arena), size});
  name_.resize(parent_size);
  return size;
}

FieldTable::Entry* FieldTable::entry_of(const std::string& name, Value example, Arena& arena) {
  const auto [place, is_new] = entries_.try_emplace(name);
  if (is_new) {
    const std::string_view text = example.is_text() ? example.text() : codec::value_as_json(example, arena);
    place->second.usage = {.name = name, .example = std::string(clip(text, kMaxExampleSize))};
  }
  return &place->second;
}

void FieldTable::count(Entry& entry, int64_t number, double bytes, double weight) {
  entry.usage.bytes += bytes * weight;
  if (std::exchange(entry.last_number, number) != number) entry.usage.events += weight;
}

void FieldTable::make_room() {
  const std::vector<FieldUsage> fields = ranked();
  for (size_t i = kMaxNames / 2; i < fields.size(); ++i) entries_.erase(fields[i].name);
  has_overflowed_ = true;
}

std::vector<FieldUsage> FieldTable::ranked() const {
  std::vector<FieldUsage> fields;
  fields.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) fields.push_back(entry.usage);
  std::ranges::sort(fields, [](const FieldUsage& a, const FieldUsage& b) {
    return std::tie(b.bytes, a.name) < std::tie(a.bytes, b.name);
  });
  return fields;
}

}  // namespace rollway::commands

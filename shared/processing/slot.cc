#include "shared/processing/slot.h"

#include <algorithm>

#include "shared/base/text.h"
#include "shared/codec/codec.h"

namespace rollway {
namespace {

void set_body(Event& event, Value value, Arena& arena) {
  event.body = value.is_scalar() ? value.text() : value_as_json(value, arena);
  if (event.body.empty()) event.body = "";
}

}  // namespace

Slot::Slot(std::string_view name)
    : path_(name),
      kind_(name == kBodyName   ? Kind::kBody
            : name == "message" ? Kind::kMessage
                                : Kind::kField) {}

std::vector<Slot> Slot::each_of(const Json& names) {
  std::vector<Slot> slots;
  for (const Json& name : names.items()) slots.emplace_back(name.text());
  return slots;
}

void Slot::set(Event& event, Value value, Arena& arena) const {
  if (is_body()) {
    set_body(event, value, arena);
  } else {
    event.fields = path_.set(event.fields, value, arena);
  }
}

void Slot::update(Event& event, Value value, Arena& arena) const {
  if (kind_ == Kind::kMessage && event.has_body()) {
    set_body(event, value, arena);
  } else {
    set(event, value, arena);
  }
}

void Slot::remove(Event& event, Arena& arena) const {
  if (kind_ != Kind::kField) event.body = {};
  if (kind_ != Kind::kBody) event.fields = path_.remove(event.fields, arena);
}

bool are_plain_fields(const std::vector<Slot>& slots) {
  return std::all_of(slots.begin(), slots.end(), [](const Slot& slot) { return slot.is_plain_field(); });
}

std::string escape_key(std::string_view key) {
  return replace_all(replace_all(key, "\\", "\\\\"), ".", "\\.");
}

}  // namespace rollway

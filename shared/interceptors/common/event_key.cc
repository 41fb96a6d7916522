#include "shared/interceptors/common/event_key.h"

#include "shared/base/hash.h"

namespace rollway::interceptors {
namespace {

// Each part seeds the hash of the next, so no two different values give the same run of bytes.
uint64_t hash_value(Value value, uint64_t seed) {
  if (value.is_scalar()) return checksum(value.text(), seed);
  uint64_t hash = checksum("", seed + static_cast<uint64_t>(value.kind()) + 1);
  for (const Value& item : value.items()) hash = hash_value(item, hash);
  for (const Member& member : value.members()) hash = hash_value(member.value, checksum(member.key, hash));
  return checksum("", hash + 1);
}

}  // namespace

topology::TypeOf<std::vector<FieldRef>> key_type() {
  return topology::Type::list(field_type().checked([](std::string_view name) {
    if (name.find("%{") != std::string_view::npos)
      throw Error(R"(this is not a template; name a field, or several as in ["host", "service"])");
  }));
}

EventKey::EventKey(std::vector<FieldRef> fields) : fields_(std::move(fields)) {
  for (FieldRef& field : fields_) {
    if (field.name() == "body") field = FieldRef(kBodyName);
  }
}

std::string EventKey::identity() const {
  std::string names;
  for (const FieldRef& field : fields_) names.append(field.name()).push_back('\0');
  return names;
}

std::optional<uint64_t> EventKey::hash(const Event& event, uint64_t seed) const {
  if (fields_.empty()) {
    uint64_t hash = checksum(event.body, seed);
    for (const Member& member : event.fields.members()) {
      if (member.key != kMetadata) hash = hash_value(member.value, checksum(member.key, hash));
    }
    return hash;
  }
  bool has_value = false;
  uint64_t hash = seed;
  for (const FieldRef& field : fields_) {
    field.any_of(event, [&](const Value& value) {
      has_value |= !value.is_null();
      if (!value.is_null()) hash = hash_value(value, hash);
      return false;
    });
    hash = checksum("", hash + 1);
  }
  return has_value ? std::optional(hash) : std::nullopt;
}

}  // namespace rollway::interceptors

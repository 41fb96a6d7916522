#include "shared/plugin/host.h"

#include "shared/base/error.h"
#include "shared/codec/codec.h"
#include "shared/event/objects.h"

namespace rollway::plugin {
namespace {

// No exception may pass through the plugin's frames, so all of these are noexcept.

rollway_bytes bytes_of(Value value, Arena& arena) {
  const std::string_view text = value.is_scalar() ? value.text() : codec::value_as_json(value, arena);
  return {text.empty() ? "" : text.data(), text.size()};
}

rollway_bytes option(rollway_call* call, const char* name) noexcept {
  if (call->setup == nullptr) return {};
  call->setup->asked.emplace_back(name);
  const Json& value = call->setup->options[name];
  return value.is_null() ? rollway_bytes{} : bytes_of(Value::of_json(value, call->arena), call->arena);
}

const rollway_field* field(rollway_call* call, const char* name, size_t size) noexcept {
  if (call->setup == nullptr || std::string_view(name, size) == "@body") return nullptr;
  try {
    return &call->setup->fields.emplace_back(FieldPath({name, size}));
  } catch (const Error& error) {
    call->setup->error = error.what();
    return nullptr;
  }
}

void emit(rollway_call* call, const char* body, size_t size) noexcept {
  if (call->emitted == nullptr) return;
  call->event = &call->emitted->emplace_back();
  if (body != nullptr) call->event->body = call->arena.copy({body, size});
}

rollway_bytes get(rollway_call* call, const rollway_field* field) noexcept {
  if (call->event == nullptr) return {};
  if (field == nullptr) return {call->event->body.data(), call->event->body.size()};
  const Value* value = field->path.get(call->event->fields);
  return value != nullptr ? bytes_of(*value, call->arena) : rollway_bytes{};
}

void set_text(rollway_call* call, const rollway_field* field, const char* text, size_t size) noexcept {
  if (call->event == nullptr) return;
  const std::string_view copy = call->arena.copy({text, size});
  if (field == nullptr) {
    call->event->body = copy;
  } else {
    call->event->fields = field->path.set_copy(call->event->fields, Value::of_text(copy), call->arena);
  }
}

int set_json(rollway_call* call, const rollway_field* field, const char* json, size_t size) noexcept {
  const std::optional<Value> value = call->json.read({json, size}, call->arena);
  if (call->event == nullptr || !value || (field == nullptr && !value->is_object())) return 0;
  Value& fields = call->event->fields;
  fields = field == nullptr ? merge_objects(fields, *value, false, call->arena)
                            : field->path.set_copy(fields, *value, call->arena);
  return 1;
}

void remove(rollway_call* call, const rollway_field* field) noexcept {
  if (call->event == nullptr) return;
  if (field == nullptr) {
    call->event->body = {};
  } else {
    call->event->fields = field->path.remove(call->event->fields, call->arena);
  }
}

void filter(rollway_call* call) noexcept { call->is_filtered = true; }

}  // namespace

const rollway_host& plugin_host() {
  static constexpr rollway_host kHost = {option, field, emit, get, set_text, set_json, remove, filter};
  return kHost;
}

}  // namespace rollway::plugin

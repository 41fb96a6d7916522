#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "shared/event/arena.h"

namespace rollway {

class Json;
struct Member;

// A field's JSON value: 16 bytes that view memory which a batch owns or pins.
//
// Values never change. Setting a field makes a new object that shares all else with the old, so events
// with the same fields hold the same pointer, and code can work once for a whole run of them: see
// same_as(). Numbers stay text, so that any number passes through unchanged.
class Value {
 public:
  enum class Kind : uint8_t { kNull, kFlag, kNumber, kText, kList, kObject };

  constexpr Value() = default;
  // None of these copies: the memory must live as long as the batch.
  static Value of_flag(bool flag) {
    return flag ? Value(Kind::kFlag, "true", 4) : Value(Kind::kFlag, "false", 5);
  }
  static Value of_number(std::string_view digits) { return {Kind::kNumber, digits.data(), digits.size()}; }
  static Value of_text(std::string_view text) { return {Kind::kText, text.data(), text.size()}; }
  static Value of_list(std::span<const Value> items) { return {Kind::kList, items.data(), items.size()}; }
  static Value of_object(std::span<const Member> members = {});
  // These copy into the arena.
  static Value of_integer(int64_t number, Arena& arena);
  static Value of_json(const Json& json, Arena& arena);

  Kind kind() const { return static_cast<Kind>(shape_ & 0xFF); }
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_text() const { return kind() == Kind::kText; }
  bool is_list() const { return kind() == Kind::kList; }
  bool is_object() const { return kind() == Kind::kObject; }
  // Whether text() has something to give: a string, a number's digits, "true" or "false".
  bool is_scalar() const { return kind() >= Kind::kFlag && kind() <= Kind::kText; }

  // Each is empty for a value of another kind.
  std::string_view text() const {
    return is_scalar() ? std::string_view(static_cast<const char*>(data_), size()) : std::string_view();
  }
  std::span<const Value> items() const { return {static_cast<const Value*>(data_), is_list() ? size() : 0}; }
  std::span<const Member> members() const;

  // The member's value, or nullptr.
  const Value* find(std::string_view key) const;
  // This object (anything else counts as an empty one) with one member set or removed.
  Value with(std::string_view key, Value value, Arena& arena) const;
  Value without(std::string_view key, Arena& arena) const;

  // Whether both view the same memory, and so are equal. Equal values need not be the same.
  bool same_as(Value other) const { return data_ == other.data_ && shape_ == other.shape_; }

  Json to_json() const;

 private:
  Value(Kind kind, const void* data, size_t size)
      : data_(data), shape_(size << 8 | static_cast<uint8_t>(kind)) {}

  size_t size() const { return shape_ >> 8; }

  const void* data_ = nullptr;
  // The size, above the kind. As two members they would be stored apart and loaded together, which stalls
  // the processor each time that a new value is passed on.
  uint64_t shape_ = 0;
};

struct Member {
  std::string_view key;
  Value value;
};

inline Value Value::of_object(std::span<const Member> members) {
  return {Kind::kObject, members.data(), members.size()};
}

inline std::span<const Member> Value::members() const {
  return {static_cast<const Member*>(data_), is_object() ? size() : 0};
}

inline const Value* Value::find(std::string_view key) const {
  for (const Member& member : members()) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

}  // namespace rollway

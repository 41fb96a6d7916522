#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "shared/json/json.h"

// Makes a struct a record: to_json() and from_json() then convert it, with its members' names as the keys.
//
//   struct Host {
//     bool connected = false;
//     std::optional<std::string> error;
//     ROLLWAY_RECORD((connected), (error))
//   };
//
// Members in the first list are always written. Those in the second are left out when they are nullopt,
// empty, zero or false. It does not compile unless the lists name every member.
#define ROLLWAY_RECORD(always, if_set)                       \
  static constexpr std::string_view kKeys = #always #if_set; \
  auto always_fields() { return std::tie always; }           \
  auto optional_fields() { return std::tie if_set; }         \
  void count_fields() { ROLLWAY_BIND(ROLLWAY_AFTER_COMMA always ROLLWAY_AFTER_COMMA if_set) }
#define ROLLWAY_AFTER_COMMA(...) __VA_OPT__(, __VA_ARGS__)
#define ROLLWAY_BIND(...) ROLLWAY_BIND_REST(__VA_ARGS__)
#define ROLLWAY_BIND_REST(nothing, ...) [[maybe_unused]] auto& [__VA_ARGS__] = *this;

namespace rollway {

template <typename T>
concept JsonRecord = requires { T::kKeys; };

// Takes the next name off the front of a record's kKeys.
std::string_view take_key(std::string_view& keys);

// Calls `visit(key, member, is_always_written)` for each member.
template <JsonRecord T, typename Visit>
void for_each_field(T& record, Visit visit) {
  std::string_view keys = T::kKeys;
  std::apply([&](auto&... field) { (visit(take_key(keys), field, true), ...); }, record.always_fields());
  std::apply([&](auto&... field) { (visit(take_key(keys), field, false), ...); }, record.optional_fields());
}

// A member may be a record, a Json, text, a number, a flag, Millis, or an optional, a vector or a map of
// these. A vector of pairs is an object that keeps its order. An enum needs a function enum_names(T), which
// gives the names of its enumerators in order; an unknown name reads as the first. No event passes through
// these functions, so they are compiled for size.
template <typename T>
[[gnu::cold]] Json to_json(const T& value) {
  if constexpr (JsonRecord<T>) {
    Json object = Json::object();
    for_each_field(const_cast<T&>(value),
                   [&](std::string_view key, const auto& field, bool is_always_written) {
                     Json json = to_json(field);
                     constexpr bool kIsOptional = requires { field.has_value(); };
                     if (is_always_written || (kIsOptional ? !json.is_null() : !json.is_empty()))
                       object.members().push_back({std::string(key), std::move(json)});
                   });
    return object;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_json(*value) : Json();
  } else if constexpr (requires { typename T::value_type::second_type; }) {
    Json object = Json::object();
    for (const auto& [key, item] : value) object.members().push_back({key, to_json(item)});
    return object;
  } else if constexpr (requires(T list) { list.emplace_back(); }) {
    Json list = Json::list();
    for (const auto& item : value) list.push(to_json(item));
    return list;
  } else if constexpr (std::is_enum_v<T>) {
    return enum_names(value).at(static_cast<size_t>(value));
  } else if constexpr (std::is_same_v<T, Millis>) {
    return value.count();
  } else {
    return value;
  }
}

// Like Json's getters, it never fails. A missing key leaves its member's default, and unknown keys are
// ignored.
template <typename T>
[[gnu::cold]] T from_json(const Json& json) {
  T value{};
  if constexpr (JsonRecord<T>) {
    for_each_field(value, [&]<typename Field>(std::string_view key, Field& field, bool) {
      if (json.has(key)) field = from_json<Field>(json[key]);
    });
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) value = from_json<typename T::value_type>(json);
  } else if constexpr (requires { typename T::value_type::second_type; }) {
    for (const JsonMember& member : json.members())
      value.insert(value.end(), {member.key, from_json<typename T::value_type::second_type>(member.value)});
  } else if constexpr (requires { value.emplace_back(); }) {
    for (const Json& item : json.items()) value.push_back(from_json<typename T::value_type>(item));
  } else if constexpr (std::is_enum_v<T>) {
    for (size_t i = 0; i < enum_names(value).size(); ++i) {
      if (json.text() == enum_names(value)[i]) value = static_cast<T>(i);
    }
  } else if constexpr (std::is_same_v<T, bool>) {
    value = json.flag();
  } else if constexpr (std::is_floating_point_v<T>) {
    value = json.real();
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Millis>) {
    value = T(json.integer());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = json.text();
  } else {
    value = json;
  }
  return value;
}

}  // namespace rollway

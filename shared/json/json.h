#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/time.h"

namespace rollway {

// A place in a text. Both count from 1, columns in characters; 0 means that the value was not parsed.
struct Location {
  uint32_t line = 0;
  uint32_t column = 0;
};

struct JsonMember;

// An owned JSON value, for topologies, options, records and status. Events use Value instead.
//
// Reading never fails: a missing key is null, and a getter of the wrong kind gives "", 0 or false.
// Objects keep their order, numbers keep their text, and parsed values know where they stood.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kFlag, kNumber, kText, kList, kObject };

  Json();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  Json(bool flag);
  Json(double number);
  template <std::integral Integer>
  Json(Integer number) : Json(Json::number(std::to_string(number))) {}
  Json(std::string text);
  Json(std::string_view text);
  Json(const char* text);
  Json(const std::vector<std::string>& texts);
  static Json number(std::string digits);
  static Json list();
  static Json object(std::initializer_list<JsonMember> members);
  static Json object();

  // Allows a BOM, comments and trailing commas. Throws Error for bad syntax or over 64 levels.
  static Json parse(std::string_view text);
  // Always valid JSON: bytes that are not UTF-8 become U+FFFD.
  std::string dump() const;
  std::string pretty() const;

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_flag() const { return kind_ == Kind::kFlag; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  bool is_text() const { return kind_ == Kind::kText; }
  bool is_list() const { return kind_ == Kind::kList; }
  bool is_object() const { return kind_ == Kind::kObject; }

  // Null, false, 0, "", [] or {}.
  bool is_empty() const;

  bool flag() const;
  int64_t integer() const;
  double real() const;
  Millis millis() const { return Millis(integer()); }
  // A string's content, a number's digits, or "true" or "false".
  const std::string& text() const { return text_; }
  // The text of each item of a list.
  std::vector<std::string> texts() const;

  const std::vector<Json>& items() const { return items_; }
  std::vector<Json>& items() { return items_; }
  const std::vector<JsonMember>& members() const { return members_; }
  std::vector<JsonMember>& members() { return members_; }
  const Json& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return !(*this)[key].is_null(); }

  // These turn null into an object or a list. A returned reference lasts until the next change.
  Json& at(std::string_view key);  // adds a null member if there is none
  Json& set(std::string_view key, Json value);
  Json& push(Json value);
  void erase(std::string_view key);

  // Ignores locations and the order of keys.
  bool operator==(const Json& other) const;

  Location location;

 private:
  Kind kind_ = Kind::kNull;
  std::string text_;
  std::vector<Json> items_;
  std::vector<JsonMember> members_;
};

struct JsonMember {
  std::string key;
  Json value;
  Location key_location = {};
};

}  // namespace rollway

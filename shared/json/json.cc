#include "shared/json/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace rollway {

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(bool flag) : kind_(Kind::kFlag), text_(flag ? "true" : "false") {}
Json::Json(double number) : Json(std::isfinite(number) ? Json::number(fmt::format("{}", number)) : Json()) {}
Json::Json(std::string text) : kind_(Kind::kText), text_(std::move(text)) {}
Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(const char* text) : Json(std::string(text)) {}
Json::Json(const std::vector<std::string>& texts) : kind_(Kind::kList), items_(texts.begin(), texts.end()) {}

Json Json::number(std::string digits) {
  Json json(std::move(digits));
  json.kind_ = Kind::kNumber;
  return json;
}

Json Json::list() { return std::vector<std::string>(); }

Json Json::object(std::initializer_list<JsonMember> members) {
  Json json = object();
  json.members_ = members;
  return json;
}

Json Json::object() {
  Json json;
  json.kind_ = Kind::kObject;
  return json;
}

bool Json::is_empty() const {
  if (is_flag() || is_number()) return !flag() && real() == 0;
  return text_.empty() && items_.empty() && members_.empty();
}

bool Json::flag() const { return is_flag() && text_ == "true"; }

int64_t Json::integer() const {
  int64_t value = 0;
  if (is_number()) std::from_chars(text_.data(), text_.data() + text_.size(), value);
  return value;
}

double Json::real() const {
  double value = 0;
  if (is_number()) std::from_chars(text_.data(), text_.data() + text_.size(), value);
  return value;
}

std::vector<std::string> Json::texts() const {
  std::vector<std::string> result;
  result.reserve(items_.size());
  for (const Json& item : items_) result.push_back(item.text());
  return result;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  for (const JsonMember& member : members_) {
    if (member.key == key) return member.value;
  }
  return kNull;
}

Json& Json::at(std::string_view key) {
  if (!is_object()) *this = object();
  for (JsonMember& member : members_) {
    if (member.key == key) return member.value;
  }
  members_.push_back({std::string(key), Json()});
  return members_.back().value;
}

Json& Json::set(std::string_view key, Json value) { return at(key) = std::move(value); }

Json& Json::push(Json value) {
  if (!is_list()) *this = list();
  return items_.emplace_back(std::move(value));
}

void Json::erase(std::string_view key) {
  std::erase_if(members_, [key](const JsonMember& member) { return member.key == key; });
}

bool Json::operator==(const Json& other) const {
  const auto same = [](const JsonMember& a, const JsonMember& b) {
    return a.key == b.key && a.value == b.value;
  };
  return kind_ == other.kind_ && text_ == other.text_ && items_ == other.items_ &&
         std::is_permutation(members_.begin(), members_.end(), other.members_.begin(), other.members_.end(),
                             same);
}

}  // namespace rollway

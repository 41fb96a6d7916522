#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "shared/json/json.h"

// Writes the smallest files of the MaxMind DB format.
namespace rollway::mmdb {

inline std::string big_endian(uint64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

// For sizes below 285.
inline std::string control(int type, size_t size) {
  std::string bytes(1, static_cast<char>((type < 8 ? type << 5 : 0) | std::min<size_t>(size, 29)));
  if (type >= 8) bytes += static_cast<char>(type - 7);
  if (size >= 29) bytes += static_cast<char>(size - 29);
  return bytes;
}

inline std::string encode(const Json& json) {
  if (json.is_text()) return control(2, json.text().size()) + json.text();
  if (json.is_number() && json.text().find('.') != std::string::npos)
    return control(3, 8) + big_endian(std::bit_cast<uint64_t>(std::stod(json.text())), 8);
  if (json.is_number()) return control(6, 4) + big_endian(std::stoul(json.text()), 4);
  std::string bytes = json.is_list() ? control(11, json.items().size()) : control(7, json.members().size());
  for (const Json& item : json.items()) bytes += encode(item);
  for (const JsonMember& member : json.members()) bytes += encode(member.key) + encode(member.value);
  return bytes;
}

// An IPv4 database in which 128.0.0.0/1 has `record`, which is JSON, and all else has nothing.
inline std::string database(std::string_view record) {
  const auto uint16 = [](const char* key, int number) {
    return encode(key) + control(5, 2) + big_endian(number, 2);
  };
  return big_endian(1, 3) + big_endian(17, 3) + std::string(16, '\0') + encode(Json::parse(record)) +
         "\xAB\xCD\xEFMaxMind.com" + control(7, 9) + uint16("record_size", 24) + uint16("ip_version", 4) +
         uint16("binary_format_major_version", 2) + uint16("binary_format_minor_version", 0) +
         encode("build_epoch") + control(9, 1) + '\1' +
         encode(
             Json::parse(
                 R"({"node_count": 1, "database_type": "Test", "languages": ["en", "de"], "description": {"en": "Test"}})"))
             .substr(1);
}

}  // namespace rollway::mmdb

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/base/address.h"

namespace rollway {

// An http or https URL. Its query and its login may be secret, so messages use shown() or origin().
struct Url {
  bool is_https = false;
  Address address;                   // with the scheme's port if the text gives none
  std::string path = "/";            // percent-encoded
  std::string query;                 // percent-encoded, without the '?'
  std::optional<std::string> login;  // "USER:PASSWORD", decoded

  // Spaces and other bytes that a path or a query cannot hold are encoded. Throws Error, which does not quote
  // the text.
  static Url parse(std::string_view text);
  // Where a Location header leads from here. Throws Error.
  Url resolve(std::string_view location) const;
  // With `segments`, already encoded, added to the path after one slash.
  Url below(std::string_view segments) const;
  // Adds KEY=VALUE to the query, and encodes both.
  Url& add_query(std::string_view key, std::string_view value);

  // For the Host header: without the scheme's own port.
  std::string authority() const;
  // "https://host:9200"
  std::string origin() const;
  // For the request line: the path and the query.
  std::string target() const { return query.empty() ? path : path + "?" + query; }
  std::string shown() const { return path == "/" ? origin() : origin() + path; }
};

// Encodes every byte but letters, digits, "-._~" and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
// A '%' that starts no escape stays.
std::string percent_decode(std::string_view text);

}  // namespace rollway

#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "shared/json/json.h"

namespace rollway::fleet {

// What a node is matched by.
struct Identity {
  std::string id;
  std::map<std::string, std::string> labels;
};

// The nodes of a target: those named, or else those whose labels meet every term. Empty means all.
class Members {
 public:
  // "a,b" and "role=web,dc!=east"; either may be empty. Throws Error.
  static Members parse(std::string_view nodes, std::string_view selector);
  static Members from_json(const Json& json);
  Json to_json() const;

  bool match(const Identity& node) const;
  const std::set<std::string>& named() const { return nodes_; }
  // "role=web", "nodes a, b", "all nodes"
  std::string describe() const;

  bool operator==(const Members&) const = default;

 private:
  struct Term {
    std::string key;
    std::string value;
    bool is_equal;

    auto operator<=>(const Term&) const = default;
  };

  std::string selector() const;

  std::set<std::string> nodes_;
  std::set<Term> terms_;
};

}  // namespace rollway::fleet

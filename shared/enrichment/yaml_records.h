#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rollway::enrichment {

// A YAML mapping whose values are all scalars.
struct YamlRecord {
  size_t line = 0;
  std::map<std::string, std::string, std::less<>> values;

  std::optional<std::string_view> get(std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }
};

using YamlLists = std::map<std::string, std::vector<YamlRecord>>;

// Reads a document that maps names to lists of records. Any other shape throws Error, which names the line.
YamlLists read_yaml_lists(std::string_view text);

}  // namespace rollway::enrichment

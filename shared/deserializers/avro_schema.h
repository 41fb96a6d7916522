#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shared/json/json.h"
#include "shared/wire/bytes.h"

namespace rollway::deserializers {

// As much of an Avro schema as it takes to find where a value ends, and to name the schema.
class AvroSchema {
 public:
  // Throws Error.
  explicit AvroSchema(std::string_view text);

  // The specification's Parsing Canonical Form.
  const std::string& canonical_form() const { return canonical_; }
  // Its CRC-64-AVRO as little-endian hex, which is how Flume writes it.
  std::string hash() const;

  // Takes one value off the front of `bytes`. Throws Error if they hold none.
  std::string_view take_value(std::string_view& bytes) const;

 private:
  enum class Shape : uint8_t { kFixed, kNumber, kBytes, kRecord, kUnion, kArray, kMap };

  struct Node {
    Shape shape = Shape::kFixed;
    int64_t size = 0;
    std::vector<size_t> parts;
  };

  size_t add(const Json& schema, const std::string& space);
  size_t add_by_name(const std::string& name, const std::string& space);
  size_t add_named(const Json& schema, std::string space);
  size_t add_node(Node node);
  bool is_empty(size_t node) const { return nodes_[node].shape == Shape::kFixed && nodes_[node].size == 0; }
  void skip(size_t index, wire::ByteReader& bytes, int depth) const;
  void skip_blocks(const Node& node, wire::ByteReader& bytes, int depth) const;

  std::vector<Node> nodes_;
  std::map<std::string, size_t> named_;
  std::string canonical_;
  size_t root_ = 0;
};

}  // namespace rollway::deserializers

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/value.h"

namespace rollway::text {

// A pattern in Elastic's dissect syntax, such as `%{ip} [%{time}] %{rest}`. Each key takes the text up to the
// first occurrence of the delimiter after it, so there is no backtracking.
//
// It never changes, and any number of threads may use it at once.
class Dissect {
 public:
  // One of the values that split() gives.
  struct Piece {
    size_t index;
    std::string separator;  // goes before it, if it is appended to another
    size_t order = 0;
  };

  // What the keys of one name make together.
  struct Output {
    std::string name;
    std::vector<Piece> pieces;  // in the order in which they are joined
    std::string type;           // as written after '|', or ""
    // For `%{&name}`: the index of the value that names the field.
    std::optional<size_t> name_index;
  };

  // Without `append_separator`, a value is appended with the delimiter that precedes its key, or else a
  // space. Throws Error, which names the key at fault.
  Dissect(std::string_view pattern, const std::optional<std::string>& append_separator);

  const std::vector<Output>& outputs() const { return outputs_; }

  // Gives a view of `text` for each key. False if a delimiter is missing.
  bool split(std::string_view text, std::vector<Value>& values) const;

 private:
  struct Key {
    std::string written;
    char modifier = 0;  // '+', '?', '*', '&' or none
    std::string name;
    std::string type;
    size_t order = 0;
    size_t length = 0;  // in bytes, if it is fixed
    bool is_padded = false;
    std::string delimiter;  // after it
  };

  static Key parse_key(std::string_view written);
  void add_output(size_t index, const std::optional<std::string>& append_separator);
  size_t find_name_of(const Key& reference) const;

  std::string prefix_;
  std::vector<Key> keys_;
  std::vector<Output> outputs_;
};

}  // namespace rollway::text

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "controller/commands/usage/tokens.h"
#include "shared/json/json.h"

namespace rollway::commands {

// What some events add up to. An event from a tap stands for many, so the counts need not be whole.
struct PatternCounts {
  double events = 0;
  double bytes = 0;
  double debug_events = 0;
  double error_events = 0;
  std::vector<Json> error_conditions;  // distinct, and only the first few
  std::vector<int64_t> event_numbers;  // only if the caller gives them

  void add(const PatternCounts& other);
};

struct Pattern {
  std::string field;  // that holds the message, or "" for the body
  std::string example;
  std::vector<Token> tokens;  // of the example
  PatternCounts counts;
};

// Groups messages into patterns in one pass, in linear time and bounded memory.
//
// As Drain does, it masks what looks like a value, and compares the remaining words by position. But it does
// not merge two messages because they are similar. Messages with the same words share an entry, and entries
// merge only once several of them differ in the same one word. That runs when the table is full, and at the
// end. If the table is then still over half full, the entries with the fewest bytes go to ungrouped().
class PatternTable {
 public:
  explicit PatternTable(size_t capacity = 16'384) : capacity_(capacity) {}

  // `line` is from first_line().
  void add(std::string_view field, std::string_view line, const PatternCounts& counts);
  // The patterns, with the most bytes first. The table is then empty.
  std::vector<Pattern> finish();
  const PatternCounts& ungrouped() const { return ungrouped_; }

 private:
  void merge();
  bool merge_once();
  void make_room();

  const size_t capacity_;
  std::unordered_map<uint64_t, Pattern> patterns_;  // by the hash of the field and the tokens
  PatternCounts ungrouped_;
};

}  // namespace rollway::commands

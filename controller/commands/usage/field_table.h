#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "controller/commands/usage/sink_bytes.h"
#include "shared/codec/json_reader.h"

namespace rollway::commands {

struct FieldUsage {
  std::string name;  // as a step names it, or "@body"
  double events = 0;
  double bytes = 0;  // with its key, and all that is below it
  std::string example;
};

// Adds up bytes by field. It keeps a bounded number of names, down to a bounded depth.
class FieldTable {
 public:
  // Call it for each sink that sends the event, with the same `number`. `weight` is how many events it stands
  // for.
  void add(const Event& event, int64_t number, const EventBytes& bytes, double weight);

  // With the most bytes first.
  std::vector<FieldUsage> ranked() const;
  // Whether some names were left out because there were too many.
  bool has_overflowed() const { return has_overflowed_; }

 private:
  struct Entry {
    FieldUsage usage;
    int64_t last_number = 0;
  };
  struct Part {
    Entry* entry;
    size_t size;
  };

  // Each returns the size as JSON, and adds that of the named values in it to `parts_`.
  size_t measure(Value value, size_t depth, Arena& arena);
  size_t measure_member(const Member& member, size_t depth, Arena& arena);
  Entry* entry_of(const std::string& name, Value example, Arena& arena);
  static void count(Entry& entry, int64_t number, double bytes, double weight);
  void make_room();

  std::unordered_map<std::string, Entry> entries_;
  bool has_overflowed_ = false;
  codec::JsonReader json_;
  std::string name_;  // of the value that is being measured
  std::vector<Part> parts_;
};

}  // namespace rollway::commands

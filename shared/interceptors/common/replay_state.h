#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"

namespace rollway::interceptors {

// What was already done to a dead letter, so that a replay does nothing twice: the fingerprints of the steps
// that ran, of the branches that it was in, and of the texts that are masked already. It is stored in the
// letter as `@metadata.rollway_steps`, a list of numbers.
class ReplayState {
 public:
  static uint64_t of_branch(uint64_t step, bool holds);
  static uint64_t of_masked(uint64_t step, std::string_view result);

  // Reads it from a letter, and removes it there.
  static ReplayState take(Event& letter, Arena& arena);
  void store(Event& letter, Arena& arena) const;

  bool is_empty() const { return entries_.empty(); }
  bool has(uint64_t entry) const { return std::ranges::binary_search(entries_, entry); }
  void add(uint64_t entry);

  // Whether this replay has run a step that the letter had not been through.
  bool has_new_step = false;

 private:
  std::vector<uint64_t> entries_;  // sorted
};

}  // namespace rollway::interceptors

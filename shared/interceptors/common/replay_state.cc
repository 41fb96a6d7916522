#include "shared/interceptors/common/replay_state.h"

#include "shared/base/digits.h"
#include "shared/base/hash.h"
#include "shared/event/parsed_body.h"

namespace rollway::interceptors {
namespace {

constexpr std::string_view kEntries = "rollway_steps";

}  // namespace

uint64_t ReplayState::of_branch(uint64_t step, bool holds) { return checksum(holds ? "then" : "else", step); }

uint64_t ReplayState::of_masked(uint64_t step, std::string_view result) { return checksum(result, step); }

ReplayState ReplayState::take(Event& letter, Arena& arena) {
  ReplayState replay;
  const Value* stored = find_metadata(letter.fields, kEntries);
  if (stored == nullptr) return replay;
  for (const Value& item : stored->items())
    replay.add(static_cast<uint64_t>(parse_number<int64_t>(item.text()).value_or(0)));
  letter.fields = without_metadata(letter.fields, kEntries, arena);
  return replay;
}

void ReplayState::store(Event& letter, Arena& arena) const {
  if (entries_.empty()) return;
  auto* items = arena.allocate_array<Value>(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i)
    items[i] = Value::of_integer(static_cast<int64_t>(entries_[i]), arena);
  letter.fields = with_metadata(letter.fields, kEntries, Value::of_list({items, entries_.size()}), arena);
}

void ReplayState::add(uint64_t entry) {
  const auto place = std::ranges::lower_bound(entries_, entry);
  if (place == entries_.end() || *place != entry) entries_.insert(place, entry);
}

}  // namespace rollway::interceptors

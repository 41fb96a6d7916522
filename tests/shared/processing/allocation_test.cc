#include <cstdlib>
#include <new>

#include "tests/shared/processing/rig.h"

// ThreadSanitizer does not let a program replace operator new.
#ifndef __SANITIZE_THREAD__

namespace {
thread_local size_t allocations = 0;
}

void* operator new(size_t size) {
  ++allocations;
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new[](size_t size) { return operator new(size); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }

namespace rollway::processing {
namespace {

// The batch's arena is given its room beforehand, so whatever is counted is apart from that.
size_t allocations_for(const Rig& rig, const Texts& pattern, size_t repeats) {
  Texts inputs;
  for (size_t i = 0; i < repeats; ++i) inputs.insert(inputs.end(), pattern.begin(), pattern.end());
  std::unique_ptr<Batch> batch = Rig::batch_of(inputs);
  constexpr size_t kRoom = 16 << 20;
  char* room = batch->arena.allocate(kRoom);
  batch->arena.shrink(room + kRoom, room);
  const size_t before = allocations;
  const Processor::Outcome outcome = rig.processor.run(std::move(batch));
  const size_t count = allocations - before;
  EXPECT_EQ(outcome.routes.at(0).batch->events.size(), repeats);
  EXPECT_EQ(outcome.routes.at(0).batch->events[0].fields.find("@error"), nullptr);
  return count;
}

void expect_no_allocation_for_each_event(const Rig& rig, const Texts& pattern) {
  allocations_for(rig, pattern, 1);
  const size_t for_few = allocations_for(rig, pattern, 2);
  EXPECT_GT(for_few, 0);
  EXPECT_EQ(allocations_for(rig, pattern, 3000), for_few);
}

TEST(Allocation, FilterExtractorAndStaticMakeNoneForEachEvent) {
  const Rig rig(R"j({"type": "regex_filter", "regex": " DEBUG ", "exclude": true},
                    {"type": "regex_extractor", "regex": "^(\\S+ \\S+) (\\w+)", "fields": ["time", "log.level"]},
                    {"type": "static", "fields": {"topic": "shop", "dc": "east"}})j");
  expect_no_allocation_for_each_event(
      rig, {"2024-05-06 07:08:09,123 INFO paid", "2024-05-06 07:08:09,124 DEBUG x"});
}

TEST(Allocation, ParsersAndMaskingMakeNoneForEachEvent) {
  const Rig rig(R"j({"type": "parse_json"}, {"type": "key_value", "field": "q"}, {"type": "uuid"},
                    {"type": "csv", "field": "row", "fields": ["x", "y"]}, {"type": "convert", "fields": {"x": "float"}},
                    {"type": "parse_time", "field": "t", "zone": "Europe/Paris"},
                    {"type": "search_replace", "regex": "\\d", "replacement": "#"},
                    {"type": "set", "fields": {"s": "%{a}-%Y"}}, {"type": "remove_fields", "fields": "row"})j");
  expect_no_allocation_for_each_event(rig,
                                      {R"({"q": "a=1 b=\"2\"", "row": "1.5,z", "t": "2024-05-06 07:08"})"});
}

TEST(Allocation, AChainsFieldsGrowInPlace) {
  const Rig rig(R"j({"type": "regex_extractor", "regex": "(a)(b)(c)", "fields": ["a", "b", "c"]},
                    {"type": "static", "fields": {"d": 1}})j");
  const size_t footprint = rig.outcome(Texts(10'000, "abc")).routes.at(0).batch->arena.footprint();
  EXPECT_LT(footprint, 10'000 * 5 * sizeof(Member));
}

}  // namespace
}  // namespace rollway::processing

#endif

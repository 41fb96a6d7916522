#include "node/sinks/requests/request.h"

#include <gtest/gtest.h>

#include <random>

#include "node/sinks/requests/delayed_events.h"
#include "shared/base/text.h"

namespace rollway::sinks::requests {
namespace {

using enum Verdict::Kind;

// A body's first letter is its partition and its topic. One that starts with '!' is rejected.
class LetterFormat : public RequestFormat {
 public:
  EncodedEvents encode(const Batch& batch, Arena& /*arena*/) const override {
    EncodedEvents encoded;
    for (const Event& event : batch.events) {
      if (event.body.starts_with('!'))
        encoded.rejections.emplace_back(encoded.records.size(), RejectionCause{"bad", "why"});
      encoded.records.push_back({.partition = event.body.substr(0, 1), .bytes = event.body});
    }
    return encoded;
  }
  std::string body(std::span<const Record> records) const override {
    std::string body;
    for (const Record& record : records) body.append(record.bytes).push_back(' ');
    return body;
  }
  net::HttpCall call(const Url& /*url*/, std::string_view /*partition*/) const override { return {}; }
  Judgement judge(const net::HttpResponse& /*response*/, size_t /*events*/) const override { return {}; }
  std::optional<std::string> topic_of(const Event& event, const Batch& /*batch*/) const override {
    return std::string(event.body.substr(0, 1));
  }
};

Slice slice_of(uint64_t delivery, const std::vector<std::string>& bodies) {
  auto batch = std::make_shared<Batch>();
  for (const std::string& body : bodies) batch->events.push_back({batch->arena.copy(body)});
  return Slice::of(delivery, batch);
}

std::string text_of(const Slices& slices) {
  std::string text;
  for (const Slice& slice : slices) {
    for (const uint32_t index : slice.indices) text.append(slice.batch->events[index].body).push_back(' ');
  }
  return text;
}

TEST(BuildRequests, PutsEachEventInOneRequestInOrderAndWithinTheLimits) {
  std::mt19937 random(18);
  for (int round = 0; round < 200; ++round) {
    Slices slices;
    std::map<char, std::string> expected;
    int number = 0;
    for (uint64_t delivery = 0; delivery < 4; ++delivery) {
      std::vector<std::string> bodies(2 + random() % 30);
      for (std::string& body : bodies)
        body = fmt::format("{}{}{}", "aab!"[random() % 4], number++, std::string(random() % 20, '.'));
      slices.push_back(slice_of(delivery, bodies).take_front(1 + random() % bodies.size()));
      for (const uint32_t index : slices.back().indices) expected[bodies[index][0]] += bodies[index] + " ";
    }
    const BuildSettings settings{.max_size = 10 + random() % 200, .max_events = 1 + random() % 10};
    const BuiltRequests built = build_requests(LetterFormat(), slices, settings);
    std::map<char, std::string> found;
    for (const Request& request : built.requests) {
      const size_t events = count_events(request.slices);
      EXPECT_EQ(*request.body.bytes, text_of(request.slices));
      EXPECT_TRUE(events == 1 || (request.body.size <= settings.max_size && events <= settings.max_events));
      found[request.partition.at(0)] += *request.body.bytes;
    }
    for (const Judged& rejected : built.rejected) found['!'] += text_of({rejected.slice});
    EXPECT_EQ(found, expected);
  }
}

TEST(Halve, CutsThroughADelivery) {
  const auto [first, second] = halve({slice_of(1, {"a"}), slice_of(2, {"b", "c", "d", "e"})});
  EXPECT_EQ(text_of(first), "a b ");
  EXPECT_EQ(text_of(second), "c d e ");
}

TEST(GroupByVerdict, CountsPositionsAcrossDeliveriesAndKeepsTopicsApart) {
  const Slices slices{slice_of(1, {"a0", "a1"}), slice_of(2, {"a2", "b3", "c4", "a5", "d6"})};
  const Judgement judgement{
      .exceptions = {{1, {kRejected}}, {2, {kBlocked}}, {3, {kBlocked}}, {5, {kBlocked}}}};
  const std::vector<Judged> groups = group_by_verdict(LetterFormat(), slices, judgement);
  std::vector<std::string> found;
  found.reserve(groups.size());
  for (const auto& [slice, verdict, topic] : groups)
    found.push_back(text_of({slice}) +
                    (verdict.kind == kRejected ? "rejected" : topic.value_or("delivered")));
  EXPECT_EQ(join(found, "; "), "a0 delivered; a1 rejected; a2 a5 a; b3 b; c4 d6 delivered");
  EXPECT_EQ(delivered_topics(LetterFormat(), groups, {"b", "c"}), std::set<std::string>{"c"});
}

TEST(ShouldGiveUp, NeverForWhatMayBeAWrongLogin) {
  EXPECT_FALSE(should_give_up({.age = 24h,
                               .may_be_general = true,
                               .holds_up_channel = true,
                               .were_others_given_up = true,
                               .is_stopping = true}));
}

TEST(ShouldGiveUp, OnlyWhenWaitingCostsOtherEvents) {
  EXPECT_FALSE(should_give_up({.age = 24h}));
  EXPECT_FALSE(should_give_up({.age = 59s, .holds_up_channel = true}));
  EXPECT_TRUE(should_give_up({.age = 60s, .holds_up_channel = true}));
  EXPECT_FALSE(should_give_up({.age = 59s, .have_others_passed = true}));
  EXPECT_TRUE(should_give_up({.age = 60s, .have_others_passed = true}));
  EXPECT_FALSE(should_give_up({.age = 4s, .have_others_passed = true, .holds_up_channel = true}));
  EXPECT_TRUE(should_give_up({.age = 5s, .have_others_passed = true, .holds_up_channel = true}));
  EXPECT_TRUE(
      should_give_up({.have_others_passed = true, .holds_up_channel = true, .were_others_given_up = true}));
  EXPECT_TRUE(should_give_up({.have_others_passed = true, .is_stopping = true}));
  EXPECT_TRUE(should_give_up({.is_topic_awaited = true}));
}

}  // namespace
}  // namespace rollway::sinks::requests

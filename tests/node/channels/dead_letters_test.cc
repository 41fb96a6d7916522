#include "node/channels/dead_letters.h"

#include "node/channels/dead_letter_queue.h"
#include "tests/node/channels/rig.h"

namespace rollway::channels {
namespace {

using enum DeadLetters::ReplayResult;
using Names = std::vector<std::string>;

struct DeadLetterStore : testing::Test, NodeRig {
  DeadLetterStore() : NodeRig(64 * kKiB) { restart(); }

  void restart() {
    letters.reset();
    letters = std::make_unique<DeadLetters>(node);
    letters->set_replayer([this](const DeadLetterOrigin& from, const BatchPtr& batch, Callback on_safe) {
      EXPECT_EQ(from, origin);
      ++offers;
      if (answer != kAccepted) return answer;
      replayed = std::move(replayed) + numbers_of(*batch);
      destination(batch, std::move(on_safe));
      return kAccepted;
    });
  }

  void put(int count, const std::string& awaits = "", size_t width = 20) {
    letters->put(
        origin,
        {awaits.empty() ? RejectionCause{"too_large", "why"} : RejectionCause{"missing_topic", "why", awaits},
         numbered(sent, count, width)},
        [this, count] { safe += count; });
    sent += count;
  }

  void await_safe() {
    run_until([this] { return safe == sent; });
  }

  Json status() const {
    status::Node report;
    letters->report(report);
    return to_json(report)["dead_letters"];
  }

  // The number of events, or the failure.
  std::string clear(void (DeadLetterQueue::*how)(DeadLetterQueue::Done)) {
    std::string result;
    (letters->queues().at(0)->*how)([&](uint64_t events, const std::optional<Error>& failure) {
      result = failure ? failure->what() : std::to_string(events);
    });
    run_until([&] { return !result.empty(); });
    return result;
  }

  void fill_quota(const std::string& awaits) {
    while (!status().has("trouble")) {
      await_safe();
      put(4, awaits, 1000);
    }
  }

  std::string segment() const { return files_in(files_in(scratch / "dead-letters", "").at(0), ".seg").at(0); }

  const DeadLetterOrigin origin{"web", "main", ""};
  std::unique_ptr<DeadLetters> letters;
  DeadLetters::ReplayResult answer = kAccepted;
  std::function<void(const BatchPtr&, Callback)> destination = [this](const BatchPtr&, Callback on_safe) {
    node.loop.post(std::move(on_safe));
  };
  int sent = 0;
  int safe = 0;
  int offers = 0;
  Numbers replayed;
};

TEST(DeadLetterLabel, KeepsTheJsonWhoseHashNamesStoredFolders) {
  EXPECT_EQ(to_json(DeadLetterLabel{"web", "main", "", "missing_topic", "late"}).dump(),
            R"({"topology":"web","channel":"main","reason":"missing_topic","awaits":"late"})");
  EXPECT_EQ(to_json(DeadLetterLabel{"web", "", "in", "unprocessed"}).dump(),
            R"({"topology":"web","source":"in","reason":"unprocessed"})");
}

TEST_F(DeadLetterStore, CostsNothingWhileEmpty) {
  EXPECT_TRUE(status().is_null());
  EXPECT_TRUE(list_folder(scratch.path()).empty());
}

TEST_F(DeadLetterStore, WhatIsAcknowledgedSurvivesAPowerLossWithItsReason) {
  put(2);
  put(3, "late");
  await_safe();
  NodeRig after;
  FaultyDisk::restore(disk->after(FaultyDisk::Crash::kAllLost), scratch.path(), after.scratch.path());
  const DeadLetters found(after.node);
  status::Node report;
  found.report(report);
  Json status = to_json(report);
  EXPECT_EQ(status["dead_letters"]["reasons"], Json::object({{"too_large", 2}, {"missing_topic", 3}}));
  EXPECT_EQ(found.awaited("web", "main"), Names{"late"});
  EXPECT_EQ(found.awaited("web", "other"), Names{});
}

TEST_F(DeadLetterStore, ReleasesOnlyWhatWaitsForThatTopicOldestFirst) {
  put(2, "late");
  put(2, "later");
  put(2, "late");
  await_safe();
  restart();
  letters->replay_awaiting("web", "main", "late");
  letters->replay_awaiting("web", "main", "late");
  run_until([&] { return letters->awaited("web", "main") == Names{"later"}; });
  EXPECT_EQ(replayed, (Numbers{0, 1, 4, 5}));
  restart();
  EXPECT_EQ(status()["events"].integer(), 2);
  EXPECT_EQ(list_folder(scratch / "dead-letters").size(), 1);
}

TEST_F(DeadLetterStore, KeepsAReplayedLetterUntilItIsSafeElsewhere) {
  put(2, "late");
  await_safe();
  destination = [](const BatchPtr&, const Callback&) {};
  letters->replay_awaiting("web", "main", "late");
  run_until([&] { return offers > 0; });
  restart();
  EXPECT_EQ(status()["events"].integer(), 2);
}

TEST_F(DeadLetterStore, DiscardingEndsAReplayThatWaitsForItsDestination) {
  put(2, "late");
  await_safe();
  Callback held;
  destination = [&](const BatchPtr&, Callback on_safe) { held = std::move(on_safe); };
  letters->replay_awaiting("web", "main", "late");
  run_until([&] { return held != nullptr; });
  put(1, "late");
  await_safe();
  EXPECT_EQ(clear(&DeadLetterQueue::discard), "3");
  put(1, "late");
  held();
  await_safe();
  EXPECT_EQ(status()["events"].integer(), 1);
}

TEST_F(DeadLetterStore, LettersStayWhenTheirOriginIsGone) {
  put(2);
  await_safe();
  answer = kNotRunning;
  EXPECT_EQ(clear(&DeadLetterQueue::replay),
            "the channel web/main does not run; start it, or discard its dead letters");
  answer = kAccepted;
  EXPECT_EQ(clear(&DeadLetterQueue::replay), "2");
}

TEST_F(DeadLetterStore, AFullQuotaHoldsLettersBackUntilSomeAreDiscarded) {
  fill_quota("");
  turn();
  EXPECT_EQ(safe, sent - 4);
  EXPECT_LT(size_of_folder(parent_folder(segment())), 64 * kKiB);
  EXPECT_EQ(clear(&DeadLetterQueue::discard), std::to_string(sent - 4));
  await_safe();
  EXPECT_FALSE(status().has("trouble"));
  EXPECT_EQ(status()["events"].integer(), 4);
}

TEST_F(DeadLetterStore, AReplayEndsEvenIfEveryLetterComesBackToAFullQuota) {
  fill_quota("");
  destination = [this](const BatchPtr& batch, Callback on_safe) {
    letters->put(origin, {{"too_large", "still"}, Batch::part_of(batch, batch->events)}, std::move(on_safe));
  };
  EXPECT_EQ(clear(&DeadLetterQueue::replay), std::to_string(safe));
  EXPECT_EQ(replayed, range(0, sent - 4));
}

TEST_F(DeadLetterStore, RetriesOnAFullDisk) {
  disk->space = 0;
  put(2);
  run_until([&] { return status().has("trouble"); });
  EXPECT_EQ(safe, 0);
  disk->space = kMiB;
  await_safe();
  EXPECT_FALSE(status().has("trouble"));
}

TEST_F(DeadLetterStore, DamageCostsOnlyTheLettersThere) {
  put(2);
  put(3);
  await_safe();
  overwrite(segment(), content_of(segment()).replace(50, 1, "?"));
  restart();
  EXPECT_EQ(clear(&DeadLetterQueue::replay), "3");
  EXPECT_EQ(status()["damaged"].integer(), 2);
}

TEST_F(DeadLetterStore, AQueueWithNothingIntactIsQuarantinedAndUsedAgain) {
  put(2, "late");
  await_safe();
  bool is_closed = false;
  letters->close([&] { is_closed = true; });
  run_until([&] { return is_closed; });
  overwrite(segment(), "garbage");
  restart();
  EXPECT_EQ(status()["damaged"].integer(), 2);
  put(1, "late");
  await_safe();
  EXPECT_EQ(letters->awaited("web", "main"), Names{"late"});
}

}  // namespace
}  // namespace rollway::channels

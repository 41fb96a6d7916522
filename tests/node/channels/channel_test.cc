#include <random>

#include "tests/node/channels/rig.h"

namespace rollway::channels {
namespace {

struct MemoryChannel : testing::Test, ChannelRig {
  MemoryChannel() { open("memory", 16 * kKiB); }
};

TEST_F(MemoryChannel, AcknowledgesOnlyWhatASinkHasDelivered) {
  put(3);
  const Delivery delivery = await_delivery();
  turn();
  EXPECT_EQ(acknowledged, 0);
  deliver(delivery);
  EXPECT_EQ(acknowledged, 0) << "never from inside a call";
  await_safe();
}

TEST_F(MemoryChannel, NeverTouchesTheDisk) {
  put(3);
  drain();
  stop();
  EXPECT_EQ(disk->steps, 0);
  EXPECT_TRUE(list_folder(scratch.path()).empty());
}

TEST_F(MemoryChannel, CountsBatchesInFlightAgainstItsCapacityAndSaysWhenThereIsRoom) {
  put(1, 20'000);
  const Delivery delivery = await_delivery();
  EXPECT_FALSE(channel->has_room());
  deliver(delivery);
  run_until([&] { return room_calls > 0; });
  EXPECT_TRUE(channel->has_room());
}

TEST_F(MemoryChannel, TheRestOfABatchKeepsItsPlace) {
  for (int i = 0; i < 3; ++i) put(4);
  const Delivery first = await_delivery();
  const Delivery second = await_delivery();
  channel->end_delivery(second.id, second.batch);
  channel->end_delivery(first.id, Batch::part_of(first.batch, {first.batch->events[3]}));
  counters.out += 3;
  EXPECT_EQ(channel->queued(), 9);
  EXPECT_EQ(drain(), range(3, 12));
}

TEST_F(MemoryChannel, AcknowledgesAnEmptyBatch) {
  bool is_safe = false;
  channel->put(numbered(0, 0), [&] { is_safe = true; });
  run_until([&] { return is_safe; });
  EXPECT_FALSE(channel->take());
}

TEST_F(MemoryChannel, StrandingSyncsEverythingWhateverTheCapacityAndFreesTheMemory) {
  for (int i = 0; i < 20; ++i) put(10, 1000);
  const Delivery delivery = await_delivery();
  channel->end_delivery(delivery.id, delivery.batch);
  await(&Channel::strand);
  EXPECT_EQ(acknowledged, 200);
  EXPECT_EQ(status()["memory_bytes"].integer(), 0);
  EXPECT_EQ(stored_topologies(scratch.path()), std::vector<std::string>{"web"});
  EXPECT_EQ(stored_channels(scratch.path(), "web"), std::vector<std::string>{"main"});
  EXPECT_EQ(drain(), range(0, 200));
}

TEST_F(MemoryChannel, StrandingRetriesOnAFullDisk) {
  disk->space = 0;
  put(5);
  bool is_stranded = false;
  channel->strand([&] { is_stranded = true; });
  run_until([&] { return status().has("trouble"); });
  EXPECT_FALSE(is_stranded);
  disk->space = kMiB;
  run_until([&] { return is_stranded; });
  EXPECT_EQ(acknowledged, 5);
}

TEST_F(MemoryChannel, ABacklogFoundOnDiskGoesOutFirst) {
  put(5);
  await(&Channel::strand);
  open("memory");
  EXPECT_EQ(counters.in, 5);
  put(5);
  EXPECT_EQ(drain(), range(0, 10));
  stop();
  EXPECT_FALSE(file_exists(folder));
}

struct FileChannel : testing::Test, ChannelRig {
  FileChannel() { open(); }
};

TEST_F(FileChannel, CreatesNothingUntilItIsUsed) {
  stop();
  EXPECT_TRUE(list_folder(scratch.path()).empty());
}

TEST_F(FileChannel, SharesOneSyncBetweenTheBatchesThatWait) {
  put_safely(1);
  const int before = disk->syncs;
  for (int i = 0; i < 100; ++i) put(1);
  await_safe();
  EXPECT_LE(disk->syncs - before, 2) << "the second may be the cursor's";
}

TEST_F(FileChannel, ACleanStopRepeatsNothing) {
  for (int i = 0; i < 5; ++i) put_safely(10);
  deliver(await_delivery());
  deliver(await_delivery());
  await_delivery();
  stop();
  open();
  EXPECT_EQ(channel->queued(), 30);
  put_safely(10);
  EXPECT_EQ(drain(), range(0, 60));
}

TEST_F(FileChannel, TheCursorDoesNotPassABatchInFlight) {
  for (int i = 0; i < 3; ++i) put_safely(1);
  await_delivery();
  channel->end_delivery(await_delivery().id, nullptr);
  stop();
  open();
  EXPECT_EQ(drain().front(), 0);
}

TEST_F(FileChannel, SavesItsProgressByItself) {
  put_safely(10);
  drain();
  run_until([&] { return segments().empty(); });
  EXPECT_TRUE(stored_topologies(scratch.path()).empty());
}

TEST_F(FileChannel, StopsAtItsCapacityAndReturnsSpaceAsItDrains) {
  configure("file", 256 * kKiB);
  while (channel->has_room()) put_safely(10, 500);
  EXPECT_NEAR(size_of_folder(folder), 256 * kKiB, 6 * kKiB);
  while (channel->queued() > static_cast<uint64_t>(sent / 2)) deliver(await_delivery());
  run_until([&] { return room_calls > 0; });
  EXPECT_LT(size_of_folder(folder), 250 * kKiB);
  run_until([&] { return status()["disk_bytes"].integer() < 170 * kKiB; });
  EXPECT_EQ(drain(), range(0, sent));
}

TEST_F(FileChannel, ABatchLargerThanTheCapacityStillPasses) {
  configure("file", kKiB);
  for (int i = 0; i < 3; ++i) {
    put_safely(1, 100'000);
    EXPECT_FALSE(channel->has_room());
    drain();
    run_until([&] { return channel->has_room(); });
  }
}

TEST_F(FileChannel, ANewCapacityAppliesAtOnceAndDropsNothing) {
  put_safely(100, 500);
  configure("file", 16 * kKiB);
  EXPECT_FALSE(channel->has_room());
  configure("file", kMiB);
  run_until([&] { return room_calls > 0; });
  EXPECT_EQ(drain(), range(0, 100));
}

TEST_F(FileChannel, HoldsLittleOfALongBacklogInMemory) {
  node.resource<storage::NodeDisk>().disk = std::make_shared<storage::Disk>();
  open("file", kGiB);
  for (int i = 0; i < 60; ++i) put(100, 2500);
  await_safe();
  while (channel->queued() > 0) {
    EXPECT_LT(status()["memory_bytes"].integer(), 5 * kMiB);
    deliver(await_delivery());
  }
  EXPECT_EQ(delivered, range(0, 6000));
}

TEST_F(FileChannel, CompressesWhenAsked) {
  channel->configure(Json::object({{"type", "file"}, {"capacity", kMiB}, {"compression", "lz4"}}));
  put_safely(100, 1000);
  EXPECT_LT(size_of_folder(folder), 10'000);
  open();
  EXPECT_EQ(drain(), range(0, 100));
}

TEST_F(FileChannel, DiscardingCountsWhatItDrops) {
  put_safely(10);
  open();
  put_safely(5);
  EXPECT_EQ(channel->discard(), 15);
  EXPECT_EQ(counters.dropped["discarded"], 15);
  stop();
  EXPECT_FALSE(file_exists(folder));
}

TEST_F(FileChannel, StrayFilesAreNoBacklog) {
  put_safely(1);
  overwrite(scratch / "channels/notes.txt", "x");
  overwrite(scratch / "channels/web/notes.txt", "x");
  overwrite(folder + "/notes.seg", "x");
  EXPECT_EQ(stored_topologies(scratch.path()), std::vector<std::string>{"web"});
  open();
  EXPECT_EQ(drain(), range(0, 1));
}

TEST_F(FileChannel, AFullDiskGivesBackpressureAndRecoversWhenSpaceReturns) {
  // Nothing, the cursor alone, and part of a record.
  for (const int space : {0, 48, 300}) {
    disk->space = space;
    put(10, 100);
    run_until([&] { return status().has("trouble"); });
    EXPECT_NE(status()["trouble"].text().find("No space left"), std::string::npos);
    EXPECT_EQ(acknowledged, sent - 10);
    disk->space = kMiB;
    await_safe();
    EXPECT_FALSE(status().has("trouble"));
  }
  open();
  EXPECT_EQ(drain(), range(0, 30));
  EXPECT_TRUE(files_in(folder, ".damaged").empty());
}

TEST_F(FileChannel, AFullDiskBoundsWhatWaitsInMemory) {
  configure("file", kGiB);
  disk->space = 0;
  while (channel->has_room()) put(100, 2500);
  EXPECT_LT(status()["memory_bytes"].integer(), 4 * kMiB);
}

TEST_F(FileChannel, EventsFlowPastAFullDiskToASinkThatAnswers) {
  put_safely(10);
  disk->space = 0;
  put(10, 1000);
  EXPECT_EQ(drain(), range(0, 20));
  await_safe();
}

struct AnyChannel : testing::Test, ChannelRig {};

TEST_F(AnyChannel, BecomingAFileChannelAcknowledgesBatchesInFlight) {
  open("memory");
  put(5);
  put(5);
  const Delivery delivery = await_delivery();
  configure("file");
  await_safe();
  deliver(delivery);
  stop();
  open();
  EXPECT_EQ(drain(), range(0, 10));
}

TEST_F(AnyChannel, KeepsEveryEventInOrderThroughRandomChangesAndFaults) {
  std::mt19937 random(7);
  open();
  std::vector<Delivery> deliveries;
  const auto await_disk = [&] {
    bool is_done = false;
    channel->log().run([](storage::SegmentLog&) {}, [&](const auto&) { is_done = true; });
    run_until([&] { return is_done; });
  };
  const auto requeue_all = [&] {
    for (const Delivery& delivery : std::exchange(deliveries, {}))
      channel->end_delivery(delivery.id, delivery.batch);
  };
  for (int round = 0; round < 3000; ++round) {
    const unsigned choice = random() % 100;
    if (choice < 25) {
      if (channel->has_room()) put(1 + random() % 5, random() % 2000);
    } else if (choice < 50) {
      if (auto delivery = channel->take()) deliveries.push_back(*delivery);
    } else if (choice < 70) {
      if (deliveries.empty()) continue;
      deliver(deliveries.front());
      deliveries.erase(deliveries.begin());
    } else if (choice < 73) {
      requeue_all();
    } else if (choice < 77) {
      configure(random() % 2 == 0 ? "file" : "memory", 4 * kKiB << random() % 6);
    } else if (choice < 78) {
      requeue_all();
      channel->strand(nullptr);
    } else if (choice < 79) {
      disk->first_failure = disk->last_failure = disk->steps + 1 + random() % 5;
    } else {
      await_disk();
    }
    ASSERT_EQ(channel->queued(), sent - delivered.size());
  }
  requeue_all();
  EXPECT_EQ(drain(), range(0, sent));
  await_safe();
  disk->last_failure = 0;
  stop();
  open();
  EXPECT_EQ(channel->queued(), 0);
}

}  // namespace
}  // namespace rollway::channels

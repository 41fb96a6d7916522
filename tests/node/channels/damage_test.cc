#include "node/storage/record.h"
#include "shared/base/hash.h"
#include "shared/wire/bytes.h"
#include "tests/node/channels/rig.h"
#include "tests/support/errors.h"

namespace rollway::channels {
namespace {

// A stopped channel with 1,000 events, a record each, in several segments.
struct DamagedBacklog : testing::Test, ChannelRig {
  DamagedBacklog() {
    open("file", 256 * kKiB);
    for (int i = 0; i < 1000; ++i) put(1);
    await_safe();
    stop();
  }

  struct RecordSpan {
    std::string path;
    size_t offset = 0;
    size_t size = 0;
  };

  RecordSpan record_of(uint64_t event) const {
    for (const std::string& path : segments()) {
      storage::RecordReader reader(path, 0);
      while (const auto record = reader.next()) {
        if (record->sequence == event) return {path, record->offset, reader.offset() - record->offset};
      }
    }
    throw Error("event {} is not on disk", event);
  }

  int first_sequence_of(size_t segment) const {
    return storage::RecordReader(segments().at(segment), 0).next()->sequence;
  }

  static void edit(const std::string& path, const std::function<void(std::string&)>& change) {
    std::string bytes = content_of(path);
    change(bytes);
    overwrite(path, bytes);
  }

  void flip(uint64_t event, size_t at) const {
    const RecordSpan span = record_of(event);
    edit(span.path, [&](std::string& bytes) { bytes[span.offset + at] ^= 2; });
  }

  void tear_last_record() const {
    edit(segments().back(), [](std::string& bytes) { bytes.resize(bytes.size() - 7); });
  }

  // It must also go on working afterwards.
  void expect_delivered(const Numbers& expected) {
    open();
    put_safely(1);
    EXPECT_EQ(drain(), expected + Numbers{1000});
    EXPECT_EQ(counters.dropped["damaged"], 1000 - expected.size());
    EXPECT_EQ(status()["damaged"].integer(), 1000 - expected.size());
    stop();
    EXPECT_TRUE(segments().empty());
  }

  static Numbers all_but(int from, int to) { return range(0, from) + range(to, 1000); }
};

TEST_F(DamagedBacklog, AFlippedBitAndATornEndLoseTheirRecordsOnly) {
  const RecordSpan span = record_of(500);
  flip(500, span.size - 3);
  tear_last_record();
  expect_delivered(range(0, 500) + range(501, 999));
  const std::vector<std::string> copies = files_in(folder, ".damaged");
  ASSERT_EQ(copies.size(), 2);
  EXPECT_EQ(copies[0], fmt::format("{}.{}.damaged", span.path, span.offset));
  EXPECT_EQ(storage::file_size(copies[0]), span.size);
}

TEST_F(DamagedBacklog, AFlippedBitAnywhereInAHeaderLosesOneRecord) {
  Numbers expected = range(0, 1000);
  for (size_t at = 0; at < storage::kRecordHeaderSize; ++at) {
    flip(10 * at + 5, at);
    std::erase(expected, 10 * at + 5);
  }
  expect_delivered(expected);
  EXPECT_EQ(files_in(folder, ".damaged").size(), 16) << "copies are bounded";
}

TEST_F(DamagedBacklog, AZeroedStartOfASegmentLosesOnlyTheRecordsThere) {
  const int first = first_sequence_of(1);
  edit(segments()[1], [](std::string& bytes) { std::fill_n(bytes.begin(), 64, '\0'); });
  expect_delivered(all_but(first, first + 1));
}

TEST_F(DamagedBacklog, AZeroedSegmentLosesItsEvents) {
  const Numbers expected = all_but(first_sequence_of(1), first_sequence_of(2));
  edit(segments()[1], [](std::string& bytes) { bytes.assign(bytes.size(), '\0'); });
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, ATruncatedSegmentLosesItsEnd) {
  const Numbers expected = all_but(3, first_sequence_of(1));
  edit(segments()[0], [size = record_of(3).offset + 1](std::string& bytes) { bytes.resize(size); });
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, AMissingFirstSegmentIsCounted) {
  const Numbers expected = all_but(0, first_sequence_of(1));
  disk->remove(segments().front());
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, AMissingMiddleSegmentIsCounted) {
  const Numbers expected = all_but(first_sequence_of(1), first_sequence_of(2));
  disk->remove(segments()[1]);
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, AMissingLastSegmentIsCounted) {
  const Numbers expected = range(0, first_sequence_of(segments().size() - 1));
  disk->remove(segments().back());
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, AnEmptiedLastSegmentIsCounted) {
  const Numbers expected = range(0, first_sequence_of(segments().size() - 1));
  overwrite(segments().back(), "");
  expect_delivered(expected);
}

TEST_F(DamagedBacklog, TheLossOfEverySegmentIsCounted) {
  for (const std::string& path : segments()) disk->remove(path);
  expect_delivered({});
}

TEST_F(DamagedBacklog, AnUnfinishedWriteIsQuarantinedAndLosesNothing) {
  edit(segments().back(), [](std::string& bytes) { bytes += bytes.substr(0, 50); });
  expect_delivered(range(0, 1000));
  EXPECT_EQ(files_in(folder, ".damaged").size(), 1);
}

TEST_F(DamagedBacklog, AnEmptyNewSegmentLosesNothing) {
  overwrite(folder + "/00000000000000001000.seg", "");
  expect_delivered(range(0, 1000));
}

TEST_F(DamagedBacklog, ARecordAtTheWrongOffsetIsDamage) {
  const RecordSpan span = record_of(5);
  edit(span.path, [&](std::string& bytes) {
    bytes.replace(span.offset, span.size, bytes.substr(span.offset + 3 * span.size, span.size));
  });
  expect_delivered(all_but(5, 6));
}

TEST_F(DamagedBacklog, ARecordThatHoldsNoBatchLosesOnlyItself) {
  const RecordSpan span = record_of(5);
  edit(span.path, [&](std::string& bytes) {
    const std::string body(span.size - storage::kRecordHeaderSize, 'x');
    bytes.replace(span.offset + storage::kRecordHeaderSize, body.size(), body);
    storage::store_record_header({span.offset, 5, 1, body}, &bytes[span.offset]);
  });
  expect_delivered(all_but(5, 6));
}

TEST_F(DamagedBacklog, DamageToWhatWasDeliveredIsNoLoss) {
  open();
  for (int i = 0; i < 10; ++i) deliver(await_delivery());
  stop();
  flip(9, 50);
  expect_delivered(range(0, 1000));
}

TEST_F(DamagedBacklog, ABadCursorRepeatsRatherThanLoses) {
  const std::string cursor = content_of(folder + "/cursor");
  for (const std::string& bytes : {std::string(), cursor.substr(0, 45), std::string(cursor.size(), '\0')}) {
    overwrite(folder + "/cursor", bytes);
    open();
    EXPECT_EQ(channel->queued(), 1000);
    channel.reset();
  }
  disk->remove(folder + "/cursor");
  expect_delivered(range(0, 1000));
}

TEST_F(DamagedBacklog, DamageIsSkippedEvenWithNoRoomToQuarantineIt) {
  flip(500, 50);
  disk->space = -kMiB;
  open();
  EXPECT_EQ(drain(), all_but(500, 501));
}

TEST_F(DamagedBacklog, AFolderDeletedUnderARunningChannelIsMadeAgain) {
  open();
  put_safely(1);
  for (const std::string& path : files_in(folder, "")) disk->remove(path);
  disk->remove(folder);
  put_safely(1);
  EXPECT_EQ(drain(), Numbers{1001});
  EXPECT_EQ(counters.dropped["damaged"], 1001);
}

TEST_F(DamagedBacklog, ANewerFormatIsRefusedAndLeftUntouched) {
  for (const std::string& path : {segments().back(), folder + "/cursor"}) {
    edit(path, [](std::string& bytes) {
      bytes[4] = 2;
      wire::store_fixed(checksum(std::string_view(bytes).substr(0, 32)), &bytes[32]);
    });
    const int steps = disk->steps;
    EXPECT_ERROR(open(), path + " has format 2, and this release reads format 1");
    EXPECT_EQ(disk->steps, steps);
  }
}

}  // namespace
}  // namespace rollway::channels

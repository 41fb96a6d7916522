#include <algorithm>

#include "node/sources/files/positions/journal.h"
#include "shared/base/hash.h"
#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

using Identity = Rig;
using Progress = Rig;
using Reload = Rig;

Lines sorted(Lines lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

TEST_F(Identity, OtherTextInTheSameInodeIsReadFromItsStart) {
  append("a.log", numbered(1, 360));
  tail("a.log");
  receive(360);
  for (const Lines& other : {numbered(1001, 1580), numbered(2001, 2140)}) {
    stop();
    overwrite("a.log", text_of(other));
    restart();
    EXPECT_EQ(receive(other.size()), other);
  }
}

TEST_F(Identity, ContentRecoversTheOffsetWhenDeviceAndInodeChange) {
  append("a.log", numbered(1, 100));
  append("b.log", numbered(101, 200));
  tail("*.log");
  receive(200);
  stop();
  DecodedJournal journal = decode_journal(read_file(positions_path(), kMiB));
  for (const auto& file : journal.sources.front().files) ++file->stat.device;
  replace_file(positions_path(), encode_snapshot(journal.sources));
  append("a.log", numbered(201, 201));
  copy("b.log", "moved.log");
  remove("b.log");
  append("moved.log", numbered(202, 202));
  restart();
  EXPECT_EQ(sorted(receive(2)), numbered(201, 202));
}

TEST_F(Identity, FilesThatBeginAlikeOrAreEqualStayDistinct) {
  const std::string banner(2048, '#');
  for (int number = 1; number <= 3; ++number)
    append(fmt::format("{}.log", number), Lines{banner} + numbered(number, number));
  append("twin.log", "same\n");
  append("other.log", "same\n");
  tail("*.log");
  EXPECT_EQ(sorted(receive(8)), Lines(3, banner) + Lines(2, "same") + numbered(1, 3));
  stop();
  overwrite("2.log", text_of(Lines{banner} + numbered(4, 5)));
  restart();
  EXPECT_EQ(receive(3), Lines{banner} + numbered(4, 5));
}

TEST_F(Identity, FileThatIsReachedTwiceIsReadOnce) {
  append("a.log", numbered(1, 2));
  link("b.log", "a.log");
  run("tail", R"("paths": ["@/*.log", "@/a.*"])");
  EXPECT_EQ(receive(2), numbered(1, 2));
}

TEST_F(Identity, SmallFileIsReadAtOnceAndKeepsItsPlaceAsItGrows) {
  append("a.log", "twelve byte\n");
  tail("a.log");
  EXPECT_EQ(receive(1), Lines{"twelve byte"});
  for (const Lines& more : {numbered(1, 28), numbered(29, 42), numbered(43, 220)}) {
    restart();
    append("a.log", more);
    EXPECT_EQ(receive(more.size()), more);
  }
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(Identity, NameThatIsNotUtf8KeepsItsPosition) {
  append("caf\xE9 \"%41\".log", numbered(1, 2));
  tail("*.log");
  receive(2);
  stop();
  append("caf\xE9 \"%41\".log", numbered(3, 3));
  move("caf\xE9 \"%41\".log", "caf\xE9 \"%41\".log.1");
  restart();
  EXPECT_EQ(receive(1), numbered(3, 3));
}

TEST_F(Progress, HalfALineSurvivesARestart) {
  append("a.log", "first\norder=7 sta");
  tail("a.log");
  EXPECT_EQ(receive(1), Lines{"first"});
  restart();
  append("a.log", "tus=paid\n");
  EXPECT_EQ(receive(1), Lines{"order=7 status=paid"});
}

TEST_F(Progress, UnfinishedTraceIsReadAgainFromItsStart) {
  append("a.log", "E 1\n at a\nE 2\n at b\nE 3\n at c\nE 4\n at d\n");
  tail("a.log", R"("multiline": {"start": "^E", "timeout": "1h"})");
  EXPECT_EQ(receive(3).back(), "E 3\n at c");
  restart();
  append("a.log", " at e\nE 5\n");
  EXPECT_EQ(receive(1), Lines{"E 4\n at d\n at e"});
}

TEST_F(Progress, LinesThatAreLeftOutStillCountAsRead) {
  const std::string pair = "t stdout F out\nt stderr F err\n";
  append("a.log", pair + pair);
  tail("a.log", R"("deserializer": {"type": "container", "stream": "stdout"})");
  EXPECT_EQ(receive(2), Lines(2, "out"));
  restart();
  EXPECT_EQ(receive(0), Lines{});
  EXPECT_EQ(status()["files"].items().at(0)["acknowledged"].integer(), 2 * std::ssize(pair));
}

TEST_F(Progress, MovesOnlyOverTheAcknowledgedPrefix) {
  acknowledges = false;
  tail("a.log");
  for (int first = 1; first < 31; first += 10) {
    append("a.log", numbered(first, first + 9));
    receive(10);
  }
  acknowledge(2);
  acknowledge(0);
  restart();
  EXPECT_EQ(receive(20), numbered(11, 30));
}

TEST_F(Progress, KillLosesNothingThatWasNotAcknowledged) {
  append("a.log", numbered(1, 10));
  tail("a.log");
  receive(10);
  acknowledges = false;
  append("a.log", numbered(11, 500));
  receive(490);
  wait_until([&] {
    return file_exists(positions_path()) &&
           read_file(positions_path(), kMiB).find(R"("offset":140,)") != std::string::npos;
  });
  kill();
  restart();
  EXPECT_EQ(receive(490), numbered(11, 500));
}

TEST_F(Progress, DamagedJournalCostsRepeatsAndNeverAGap) {
  append("a.log", "");
  tail("a.log", R"("start": "end")");
  append("a.log", numbered(1, 5));
  receive(5);
  stop();
  const std::string previous = read_file(positions_path(), kMiB);
  restart();
  append("a.log", numbered(6, 10));
  receive(5);
  stop();
  append("a.log", numbered(11, 11));
  const std::string good = read_file(positions_path(), kMiB);
  const auto start_with = [&](const std::string& journal, const std::string& older) {
    replace_file(positions_path(), journal);
    replace_file(positions_path() + ".previous", older);
    restart();
    wait_until([&] { return !bodies.empty(); });
    kill();
    return std::exchange(bodies, {});
  };
  EXPECT_EQ(start_with(good, ""), numbered(11, 11));
  EXPECT_EQ(start_with(good.substr(0, good.size() - 2), previous), numbered(6, 11));
  EXPECT_EQ(start_with(std::string(good.size(), '\0'), previous), numbered(6, 11));
  EXPECT_EQ(start_with("", ""), numbered(1, 11));

  for (size_t size = 0; size < good.size(); ++size) {
    std::string flipped = good;
    flipped[size] ^= 1;
    for (const std::string& damaged : {good.substr(0, size), flipped}) {
      const DecodedJournal journal = decode_journal(damaged);
      if (!journal.has_snapshot) continue;
      EXPECT_EQ(journal.sources.front().files.at(0)->committed.offset, 70U);
    }
  }
}

TEST_F(Progress, JournalOfANewerReleaseIsRefusedAndLeftAlone) {
  const std::string header = "{\"format\":2}\n";
  const std::string newer = fmt::format("{}={:016x}\nanything", header, checksum(header));
  replace_file(positions_path(), newer);
  try {
    tail("a.log");
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(
        std::string(error.what()).starts_with("cannot use " + positions_path() + ": it has format 2"));
  }
  stop();
  EXPECT_EQ(read_file(positions_path(), kMiB), newer);
}

TEST_F(Reload, ReplacingAndRenamingASourceRepeatsNothingThatIsInFlight) {
  acknowledges = false;
  for (int round = 0; round < 50; ++round) {
    append("a.log", numbered(round, round));
    if (round % 7 == 3) move("a.log", fmt::format("a.log-{:08}", round));
    tail("a.log", fmt::format(R"("max_record": "{}KiB")", round + 1), fmt::format("in{}", round / 2 % 3));
    wait_until([&] { return std::ssize(bodies) > round; });
  }
  EXPECT_EQ(receive(50), numbered(0, 49));
  acknowledge_all();
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(Reload, RenamedSourceDoesNotCommitWhatWasNeverAcknowledged) {
  acknowledges = false;
  append("a.log", numbered(1, 5));
  tail("a.log", "", "old");
  receive(5);
  tail("a.log", "", "new");
  append("a.log", numbered(6, 10));
  receive(5);
  acknowledge(1);
  restart();
  EXPECT_EQ(receive(10), numbered(1, 10));
}

TEST_F(Reload, DeletedFileAndHeldRecordPassToTheNextSource) {
  const std::string joins = R"("multiline": {"start": "^E", "timeout": "1h"})";
  append("a.log", "E 1\n at a\n");
  tail("a.log", joins, "old");
  idle();
  remove("a.log");
  tail("a.log", joins, "new");
  append("a.log", " at b\nE 2\n");
  EXPECT_EQ(receive(1), Lines{"E 1\n at a\n at b"});
}

TEST_F(Reload, AnotherTopologyInheritsButTheFirstKeepsItsOwnPlace) {
  append("a.log", numbered(1, 5));
  tail("a.log");
  receive(5);
  topology = "other";
  tail("a.log");
  append("a.log", numbered(6, 10));
  EXPECT_EQ(receive(5), numbered(6, 10));
  topology = "web";
  tail("a.log");
  EXPECT_EQ(receive(5), numbered(6, 10));
}

TEST_F(Reload, PathThatIsDroppedAndAddedAgainResumes) {
  append("a.log", numbered(1, 5));
  append("b.log", "old\n");
  tail("a.log");
  receive(5);
  tail("b.log", R"("start": "end")");
  append("a.log", numbered(6, 6));
  EXPECT_EQ(receive(0), Lines{});
  tail("*.log", R"("start": "end")");
  EXPECT_EQ(receive(1), numbered(6, 6));
}

}  // namespace
}  // namespace rollway::sources::files

#include <fcntl.h>
#include <unistd.h>

#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

class Rotation : public Rig {
 protected:
  // As logrotate does: each number goes up by one.
  void shift(int kept = 9) {
    for (int number = kept; number > 0; --number) {
      for (const char* ending : {"", ".gz"}) {
        const std::string name = fmt::format("a.log.{}{}", number, ending);
        if (file_exists(path(name))) move(name, fmt::format("a.log.{}{}", number + 1, ending));
      }
    }
  }

  void rotate() {
    shift();
    move("a.log", "a.log.1");
  }

  void copy_and_truncate() {
    shift();
    copy("a.log", "a.log.1");
    overwrite("a.log", "");
  }
};

// Each holds whether or not the glob matches the rotated names.
class AnyGlob : public Rotation, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Rotation, AnyGlob, testing::Values("a.log", "a.log*"),
                         [](const auto& info) { return info.index == 0 ? "LiveName" : "AllNames"; });

TEST_P(AnyGlob, RenamedFileKeepsItsOffsetAndItsLateLines) {
  append("a.log", numbered(1, 100));
  tail(GetParam());
  EXPECT_EQ(receive(100), numbered(1, 100));
  rotate();
  idle();
  append("a.log.1", numbered(101, 101));
  append("a.log", numbered(102, 102));
  EXPECT_EQ(receive(2), numbered(101, 102));
  append("a.log.1", numbered(103, 103));
  EXPECT_EQ(receive(1), numbered(103, 103));
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_P(AnyGlob, RotationsWhileDownAreReadOldestFirst) {
  append("a.log", numbered(1, 50));
  tail(GetParam());
  receive(50);
  stop();
  append("a.log", numbered(51, 60));
  for (int first = 61; first < 91; first += 10) {
    rotate();
    append("a.log", numbered(first, first + 9));
  }
  compress("a.log.3");
  compress("a.log.2");
  restart();
  EXPECT_EQ(receive(40), numbered(51, 90));
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_P(AnyGlob, CopytruncateTakesUnreadLinesFromTheCopy) {
  append("a.log", numbered(1, 40));
  tail(GetParam());
  receive(40);
  pause();
  append("a.log", numbered(41, 100));
  copy("a.log", "a.log.1");
  idle();
  overwrite("a.log", text_of(numbered(101, 300)));
  idle();
  resume();
  EXPECT_EQ(receive(260), numbered(41, 300));
  EXPECT_FALSE(status().has("lost_bytes"));
}

TEST_P(AnyGlob, CopyIsNotReadWhileItsOriginalAwaitsTruncation) {
  append("a.log", numbered(1, 200));
  tail(GetParam());
  receive(200);
  append("a.log.1", numbered(1, 20));
  idle();
  append("a.log.1", numbered(21, 200));
  EXPECT_EQ(receive(0), Lines{});
  // These reach the file after the copy is made.
  append("a.log", numbered(201, 205));
  EXPECT_EQ(receive(5), numbered(201, 205));
  overwrite("a.log", text_of(numbered(206, 210)));
  EXPECT_EQ(receive(5), numbered(206, 210));
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_P(AnyGlob, CopytruncatesWhileDownAreAllFound) {
  append("a.log", "");
  tail(GetParam());
  stop();
  // File times come from a coarse clock.
  ::usleep(20'000);
  for (int first = 1; first < 31; first += 10) {
    append("a.log", numbered(first, first + 9));
    copy_and_truncate();
  }
  append("a.log", numbered(31, 40));
  restart();
  EXPECT_EQ(receive(40), numbered(1, 40));
}

TEST_P(AnyGlob, GenerationsThatShareABannerAreToldApart) {
  const std::string banner(2048, '#');
  tail(GetParam());
  pause();
  Lines expected;
  for (int first = 1; first < 31; first += 10) {
    if (first > 1) copy_and_truncate();
    append("a.log", Lines{banner} + numbered(first, first + 9));
    expected = expected + Lines{banner} + numbered(first, first + 9);
    wait_until([&] { return status()["lag"].integer() == std::ssize(text_of(expected)); });
  }
  resume();
  EXPECT_EQ(receive(33), expected);
}

TEST_P(AnyGlob, HalfReadFileGoesOnInItsGzip) {
  append("a.log", numbered(1, 500));
  tail(GetParam());
  receive(500);
  stop();
  append("a.log", numbered(501, 40'000));
  rotate();
  compress("a.log.1");
  pause(1);
  restart();
  const Lines first = receive(1);
  ASSERT_LT(first.size(), 39'500U);
  stop();
  resume();
  restart();
  EXPECT_EQ(first + receive(39'500 - first.size()), numbered(501, 40'000));
}

TEST_P(AnyGlob, GzipOfAShippedFileIsNotSentAgain) {
  append("a.log", numbered(1, 100));
  tail(GetParam());
  receive(100);
  rotate();
  append("a.log", numbered(101, 101));
  receive(1);
  const std::string archive = gzipped(text_of(numbered(1, 100)));
  append("a.log.1.gz", archive.substr(0, 40));
  idle();
  append("a.log.1.gz", archive.substr(40));
  idle();
  remove("a.log.1");
  EXPECT_EQ(receive(0), Lines{});
  restart();
  EXPECT_EQ(receive(0), Lines{});
  EXPECT_FALSE(status().has("lost_bytes"));
}

TEST_F(Rotation, UnfinishedGzipIsResumedWhenItGrows) {
  const std::string archive = gzipped(text_of(numbered(1, 5000)));
  append("old.gz", archive.substr(0, archive.size() / 2));
  tail("*.gz");
  wait_until([&] { return status().has("trouble"); });
  append("old.gz", archive.substr(archive.size() / 2) + gzipped(text_of(numbered(5001, 5010))));
  EXPECT_EQ(receive(5010), numbered(1, 5010));
  EXPECT_FALSE(status().has("trouble"));
  EXPECT_EQ(status()["lag"].integer(), 0);
}

TEST_F(Rotation, DamagedGzipIsNamedAndTheRestGoOn) {
  std::string archive = gzipped(text_of(numbered(1, 5000)));
  archive.replace(20, 200, 200, '\xFF');
  append("bad.gz", archive);
  append("good.gz", gzipped("fine\n"));
  tail("*.gz");
  EXPECT_EQ(receive(1), Lines{"fine"});
  EXPECT_TRUE(status()["trouble"].text().starts_with(path("bad.gz") + " is damaged gzip"));
}

TEST_F(Rotation, RotatedFileIsKeptUntilItIsReadHoweverLongThatTakes) {
  append("a.log", numbered(1, 60'000));
  pause(1);
  tail("a.log", R"("scan_interval": "50ms")");
  rotate();
  remove("a.log.1");
  append("a.log", numbered(60'001, 60'001));
  idle(5500ms);
  resume();
  EXPECT_EQ(receive(60'001), numbered(1, 60'001));
}

TEST_F(Rotation, StartAtEndAppliesOnlyToFilesOfTheFirstRun) {
  append("a.log", "before\nhalf ");
  tail("*.log", R"("start": "end")");
  append("a.log", "a line\n");
  EXPECT_EQ(receive(1), Lines{"half a line"});
  rotate();
  append("a.log", numbered(1, 20));
  EXPECT_EQ(receive(20), numbered(1, 20));
  stop();
  append("b.log", numbered(21, 22));
  restart();
  EXPECT_EQ(receive(2), numbered(21, 22));
}

TEST_F(Rotation, OlderRotationsAreLeftAloneUnlessTheyMatch) {
  append("a.log.2", numbered(1, 2));
  compress("a.log.2");
  append("a.log.1", numbered(3, 4));
  append("a.log", numbered(5, 6));
  tail("a.log");
  EXPECT_EQ(receive(2), numbered(5, 6));
  append("a.log.9", "never the followed file\n");
  age("a.log.9", -1h);
  EXPECT_EQ(receive(0), Lines{});
  remove("a.log.9");
  tail("a.log*");
  EXPECT_EQ(receive(4), numbered(1, 4));
}

TEST_F(Rotation, DatesInsideTheNameAreFollowed) {
  append("app.log", numbered(1, 10));
  tail("app.log");
  receive(10);
  stop();
  append("app.log", numbered(11, 20));
  move("app.log", "app-2024-05-06.log");
  compress("app-2024-05-06.log");
  append("app-2024-05-07.log", numbered(21, 30));
  append("app-2.log", "another writer's\n");
  append("app.log", numbered(31, 40));
  restart();
  EXPECT_EQ(receive(30), numbered(11, 40));
}

TEST_F(Rotation, FileMovedToAnotherFolderIsFinishedThere) {
  append("a.log", numbered(1, 10));
  append("old/.keep", "");
  tail("a.log");
  receive(10);
  move("a.log", "old/a.log.1");
  wait_until([&] { return status()["files"].items().at(0).has("rotated_to"); });
  stop();
  append("old/a.log.1", numbered(11, 20));
  restart();
  EXPECT_EQ(receive(10), numbered(11, 20));
}

TEST_F(Rotation, FilesBehindKubernetesSymlinksLoseNoEndWhilePaused) {
  append("real/x.log", numbered(1, 10));
  link("pods/x/0.log", path("real/x.log"));
  link("containers/x.log", "../pods/x/0.log");
  tail("containers/*.log", R"("path_field": "path")");
  receive(10);
  pause();
  for (int first = 11; first < 41; first += 10) {
    append("real/x.log", numbered(first, first + 9));
    move("real/x.log", fmt::format("real/x.log.20240506-0708{}", first));
    idle();
  }
  append("real/x.log", numbered(41, 50));
  resume();
  EXPECT_EQ(receive(40), numbered(11, 50));
  for (const Json& one : fields) EXPECT_EQ(one["path"].text(), path("containers/x.log"));
}

TEST_F(Rotation, RetargetedSymlinkFinishesItsOldFileFirst) {
  append("real/one", numbered(1, 10));
  link("current", path("real/one"));
  tail("current");
  receive(10);
  pause();
  append("real/one", numbered(11, 20));
  append("real/two", numbered(21, 30));
  link("current", path("real/two"));
  idle();
  resume();
  EXPECT_EQ(receive(20), numbered(11, 30));
}

TEST_F(Rotation, LateAcknowledgementsOfATruncatedFileDoNotMoveTheNewOne) {
  acknowledges = false;
  tail("a.log");
  for (int round = 0; round < 5; ++round) {
    const Lines lines = numbered(100 * round, 100 * round + 50 - 10 * round);
    overwrite("a.log", text_of(lines));
    EXPECT_EQ(receive(lines.size()), lines);
  }
  while (!unacknowledged.empty()) {
    acknowledge(unacknowledged.size() - 1);
    unacknowledged.pop_back();
  }
  acknowledges = true;
  for (int number = 900; number < 902; ++number) {
    restart();
    append("a.log", numbered(number, number));
    EXPECT_EQ(receive(1), numbered(number, number));
  }
}

TEST_F(Rotation, HoleLeftByAWriterWithoutAppendIsSkipped) {
  const Fd writer = open_file(path("a.log"), O_WRONLY | O_CREAT);
  write_all(writer, "first\n", "a.log");
  tail("a.log");
  receive(1);
  overwrite("a.log", "");
  ASSERT_EQ(::pwrite(writer.get(), "second\n", 7, 64 * kGiB + 5), 7);
  EXPECT_EQ(receive(1), Lines{"second"});
  EXPECT_EQ(status()["reading"]["skipped_zeros"].integer(), 64 * kGiB + 5);
  stop();
  overwrite("a.log", "");
  ASSERT_EQ(::pwrite(writer.get(), "other!\nthird\n", 13, 64 * kGiB + 5), 13);
  restart();
  EXPECT_EQ(receive(2), (Lines{"other!", "third"}));
}

TEST_F(Rotation, RecordThatStraddlesARotationStaysWhole) {
  append("a.log", "start one\n more\n");
  tail("a.log", R"("multiline": {"start": "^start", "timeout": "1h"})");
  idle();
  rotate();
  append("a.log", " still\n");
  idle();
  restart();
  idle();
  copy_and_truncate();
  append("a.log", " last\nstart two\n");
  EXPECT_EQ(receive(1), Lines{"start one\n more\n still\n last"});
  restart();
  append("a.log", "start three\n");
  EXPECT_EQ(receive(1), Lines{"start two"});
}

TEST_F(Rotation, FragmentsOnBothSidesOfARotationAreCommittedTogether) {
  acknowledges = false;
  append("a.log", "2024-05-06T07:08:09Z stdout P {\"a\":\n");
  tail("a.log", R"("deserializer": {"type": "container"})");
  idle();
  rotate();
  append("a.log", "2024-05-06T07:08:09Z stdout F 1}\n");
  EXPECT_EQ(receive(1), Lines{R"({"a":1})"});
  restart();
  EXPECT_EQ(receive(1), Lines{R"({"a":1})"});
  acknowledge_all();
  restart();
  EXPECT_EQ(receive(0), Lines{});
  for (const Json all = status(); const Json& file : all["files"].items())
    EXPECT_EQ(file["acknowledged"], file["size"]);
}

TEST_F(Rotation, UnterminatedLastLineStaysWithItsRecordAndIsFlagged) {
  append("a.log", "start one\n two\n three");
  tail("a.log", R"("multiline": {"start": "^start", "timeout": "20ms"}, "flags_field": "flags")");
  idle(100ms);
  EXPECT_EQ(bodies, Lines{});
  rotate();
  append("a.log", "start next\n");
  EXPECT_EQ(receive(2), (Lines{"start one\n two\n three", "start next"}));
  EXPECT_EQ(fields, std::vector{Json::parse(R"({"flags": ["unterminated"]})")});
}

}  // namespace
}  // namespace rollway::sources::files

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

class Deleted : public Rig {
 protected:
  size_t held_open() const {
    size_t count = 0;
    for (const std::string& fd : list_folder("/proc/self/fd")) {
      std::array<char, 512> target{};
      if (::readlink(("/proc/self/fd/" + fd).c_str(), target.data(), target.size() - 1) < 0) continue;
      const std::string_view text = target.data();
      count += text.starts_with(path("")) && text.ends_with("(deleted)") ? 1 : 0;
    }
    return count;
  }

  Lines copies() const { return list_folder(settings.data_dir + "/deleted"); }

  void wait_for_lag(const Lines& lines) {
    wait_until([&] { return status()["lag"].integer() == std::ssize(text_of(lines)); });
  }

  // Makes files of one line each, and deletes them unread.
  void come_and_go(int first, int last) {
    for (int number = first; number <= last; ++number)
      append(fmt::format("{}x.log", number), numbered(number, number));
    wait_until([&] { return status()["file_count"].integer() == last; });
    for (int number = first; number <= last; ++number) remove(fmt::format("{}x.log", number));
  }

  Lines receive_sorted(size_t count) {
    Lines lines = receive(count);
    std::ranges::sort(lines);
    return lines;
  }
};

TEST_F(Deleted, DeletedFilesArePinnedUpToALimitAndTheLossIsExact) {
  pause();
  tail("a.log", R"("max_deleted": "42KB")");
  const int64_t size = std::ssize(text_of(numbered(1, 1000)));
  for (int round = 0; round < 20; ++round) {
    append("a.log", numbered(1000 * round + 1, 1000 * round + 1000));
    wait_until(
        [&] { return status()["lag"].integer() + status()["lost_bytes"].integer() == (round + 1) * size; });
    move("a.log", "a.log.1");
    remove("a.log.1");
  }
  wait_until([&] { return status()["lost_bytes"].integer() == 17 * size; });
  EXPECT_LE(held_open(), 3U);
  resume();
  EXPECT_EQ(receive(3000), numbered(17'001, 20'000));
}

TEST_F(Deleted, FileThatVanishedWhileDownIsCountedOnce) {
  append("a.log", numbered(1, 10));
  tail("a.log");
  receive(10);
  pause();
  append("a.log", numbered(11, 13));
  wait_until([&] { return status()["lag"].integer() == 42; });
  stop();
  remove("a.log");
  settings.once = true;
  restart();
  EXPECT_EQ(status()["lost"].items(), std::vector{Json::object({{"path", path("a.log")}, {"bytes", 42}})});
  restart();
  EXPECT_FALSE(status().has("lost_bytes"));
}

TEST_F(Deleted, ManySmallFilesAreAllKept) {
  pause();
  tail("*.log");
  come_and_go(1, 200);
  idle();
  resume();
  EXPECT_EQ(receive_sorted(200), numbered(1, 200));
  EXPECT_FALSE(status().has("lost_bytes"));
}

TEST_F(Deleted, MoreFilesThanDescriptorsAreAllKept) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit low{64, limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  pause();
  tail("*.log");
  for (int first = 1; first < 100; first += 16) {
    come_and_go(first, first + 15);
    wait_until([&] { return held_open() <= 8; });
  }
  resume();
  EXPECT_EQ(receive_sorted(112), numbered(1, 112));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

TEST_F(Deleted, CleanRestartKeepsWhatIsUnreadAndWhatIsUnacknowledged) {
  append("a.log", numbered(1, 10));
  tail("a.log");
  receive(10);
  acknowledges = false;
  append("a.log", numbered(11, 20));
  receive(10);
  pause();
  append("a.log", numbered(21, 30));
  remove("a.log");
  restart();
  append("a.log", numbered(31, 40));
  wait_for_lag(numbered(11, 40));
  restart();
  acknowledges = true;
  resume();
  EXPECT_EQ(receive(30), numbered(11, 40));
  wait_until([&] { return copies().empty(); });
  EXPECT_FALSE(status().has("lost_bytes"));
  EXPECT_FALSE(status().has("vanished"));
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(Deleted, LinesThatWaitAreSavedAndSurviveAKill) {
  pause();
  append("a.log", numbered(1, 10));
  append("b.log.gz", gzipped(text_of(numbered(11, 5000))));
  tail("*.log*");
  remove("a.log");
  remove("b.log.gz");
  wait_until([&] { return held_open() == 0; });
  kill();
  restart();
  resume();
  EXPECT_EQ(receive_sorted(5000), numbered(1, 5000));
}

TEST_F(Deleted, LargeFileWithLittleUnreadIsSavedAndClosed) {
  append("a.log", numbered(1, 20'000));
  tail("a.log", R"("max_deleted": "42KB")");
  receive(20'000);
  pause();
  append("a.log", numbered(20'001, 20'010));
  remove("a.log");
  wait_until([&] { return held_open() == 0; });
  resume();
  EXPECT_EQ(receive(10), numbered(20'001, 20'010));
}

TEST_F(Deleted, CopyGoesWithARenamedSourceAndKeepsItsByteOrder) {
  using namespace std::string_literals;
  append("a.log", "\xFE\xFF\0a\0\n"s);
  tail("a.log", R"("encoding": "UTF-16")");
  receive(1);
  pause();
  append("a.log", "\0b\0\n"s);
  remove("a.log");
  stop();
  tail("a.log", R"("encoding": "UTF-16")", "renamed");
  restart();
  resume();
  EXPECT_EQ(receive(1), Lines{"b"});
}

TEST_F(Deleted, CopyThatIsCutShortCountsWhatItLacks) {
  pause();
  append("a.log", numbered(1, 10));
  tail("a.log");
  remove("a.log");
  stop();
  ASSERT_EQ(::truncate((settings.data_dir + "/deleted/" + copies().at(0)).c_str(), 42), 0);
  restart();
  resume();
  EXPECT_EQ(receive(3), numbered(1, 3));
  EXPECT_EQ(status()["lost_bytes"].integer(), 98);
}

TEST_F(Deleted, FileThatWasCompressedIsNotReadTwice) {
  pause();
  append("a.log", numbered(1, 100));
  tail("a.log");
  move("a.log", "a.log.1");
  compress("a.log.1");
  append("a.log", numbered(101, 110));
  restart();
  resume();
  EXPECT_EQ(receive(110), numbered(1, 110));
  wait_until([&] { return copies().empty(); });
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

// A job that says the same on each run.
class Rerun : public Rig, public testing::WithParamInterface<int> {
 protected:
  Rerun() {
    append("job.log", text);
    tail("*.log");
    receive(text.size());
    // File times come from a coarse clock.
    ::usleep(20'000);
  }

  const Lines text = numbered(1, GetParam());
};
INSTANTIATE_TEST_SUITE_P(Deleted, Rerun, testing::Values(2, 2000));

TEST_P(Rerun, LogThatIsDeletedAndWrittenAgainIsNew) {
  for (const Millis pause : {0ms, 30ms}) {
    remove("job.log");
    if (pause > 0ms) idle(pause);
    append("job.log", text);
    EXPECT_EQ(receive(text.size()), text);
  }
  remove("job.log");
  append("job.log", text + Lines{"more"});
  EXPECT_EQ(receive(text.size() + 1), text + Lines{"more"});
}

TEST_P(Rerun, LogThatIsWrittenAgainWhileTheNodeIsDownIsNew) {
  stop();
  remove("job.log");
  append("job.log", text);
  restart();
  EXPECT_EQ(receive(text.size()), text);
}

TEST_P(Rerun, LogThatIsWrittenAgainUnderAnotherNameIsNew) {
  remove("job.log");
  append("next.log", text);
  EXPECT_EQ(receive(text.size()), text);
}

TEST_P(Rerun, LogThatIsTruncatedAndWrittenAgainIsNew) {
  overwrite("job.log", text_of(text));
  EXPECT_EQ(receive(text.size()), text);
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_P(Rerun, LogThatIsReplacedByALongerCopyGoesOn) {
  append(".next", text + Lines{"more"});
  move(".next", "job.log");
  EXPECT_EQ(receive(1), Lines{"more"});
  stop();
  append(".next", text + Lines{"more", "last"});
  ::usleep(20'000);
  move(".next", "job.log");
  restart();
  EXPECT_EQ(receive(1), Lines{"last"});
}

TEST_P(Rerun, LogThatIsOnlyTouchedIsNotReadAgain) {
  ASSERT_EQ(::utimensat(AT_FDCWD, path("job.log").c_str(), nullptr, 0), 0);
  idle(300ms);
  EXPECT_EQ(bodies, Lines{});
}

}  // namespace
}  // namespace rollway::sources::files

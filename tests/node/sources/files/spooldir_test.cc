#include <fcntl.h>

#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

class Spool : public Rig {
 protected:
  void spool(const std::string& options = "") {
    run("spooldir", R"("directory": "@/", "settle": "0s", )" + options);
  }
  Lines names() const { return list_folder(path("")); }
  void wait_for(const Lines& expected) {
    wait_until([&] { return names() == expected; });
  }
};

TEST_F(Spool, FileIsCompletedOnlyWhenItsEventsAreSafe) {
  acknowledges = false;
  spool(R"("scan_interval": "1h")");
  append("a", "one\ntwo");
  EXPECT_EQ(receive(2), (Lines{"one", "two"}));
  spool(R"("scan_interval": "2h")");
  EXPECT_EQ(receive(0), Lines{});
  EXPECT_EQ(names(), Lines{"a"});
  acknowledge_all();
  wait_for({"a.COMPLETED"});
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(Spool, FilesAreReadWholeInTheChosenOrder) {
  for (const std::string order : {"oldest", "youngest"}) {
    withdraw();
    append("b", numbered(1, 9000));
    age("b", 3h);
    append("c", numbered(9001, 9002));
    age("c", 2h);
    append("a", numbered(9003, 18'000));
    spool(fmt::format(R"("order": "{}", "on_complete": "delete")", order));
    EXPECT_EQ(receive(18'000), order == "oldest"
                                   ? numbered(1, 18'000)
                                   : numbered(9003, 18'000) + numbered(9001, 9002) + numbered(1, 9000));
    wait_for({});
  }
}

TEST_F(Spool, FileThatIsStillBeingWrittenHoldsUpNothingAndLosesNothing) {
  spool();
  {
    const Fd writer = open_file(path("slow"), O_WRONLY | O_CREAT);
    write_all(writer, "one\nhalf ", "slow");
    EXPECT_EQ(receive(1), Lines{"one"});
    append("quick", "other\n");
    EXPECT_EQ(receive(1), Lines{"other"});
    wait_for({"quick.COMPLETED", "slow"});
    write_all(writer, "a line\n", "slow");
  }
  EXPECT_EQ(receive(1), Lines{"half a line"});
  wait_for({"quick.COMPLETED", "slow.COMPLETED"});
}

TEST_F(Spool, CrashJustAfterACompletionReportsNoLoss) {
  acknowledges = false;
  append("a", numbered(1, 100));
  spool();
  EXPECT_EQ(receive(100), numbered(1, 100));
  wait_until([&] { return file_exists(positions_path()); });
  acknowledge_all();
  wait_for({"a.COMPLETED"});
  kill();
  settings.once = true;
  restart();
  EXPECT_EQ(receive(0), Lines{});
  EXPECT_EQ(status()["lost_bytes"].integer(), 0);
}

TEST_F(Spool, NameThatIsUsedAgainIsANewFileAndOverwritesNothing) {
  spool();
  append("a", "same\n");
  wait_for({"a.COMPLETED"});
  append("a", "same\n");
  wait_for({"a.2.COMPLETED", "a.COMPLETED"});
  append("a", "");
  wait_for({"a.2.COMPLETED", "a.3.COMPLETED", "a.COMPLETED"});
  EXPECT_EQ(receive(2), Lines(2, "same"));
}

TEST_F(Spool, KeptFileIsRememberedUntilItIsReplaced) {
  append("sub/a.csv", "one\n");
  append("sub/a.tmp", "unwanted\n");
  spool(R"("on_complete": "keep", "recursive": true, "include_regex": "\\.csv$")");
  EXPECT_EQ(receive(1), Lines{"one"});
  restart();
  overwrite("sub/a.tmp", "two\n");
  move("sub/a.tmp", "sub/a.csv");
  EXPECT_EQ(receive(1), Lines{"two"});
  EXPECT_EQ(list_folder(path("sub")), Lines{"a.csv"});
}

TEST_F(Spool, Utf16FileIsLeftAloneUntilItsEncodingIsSet) {
  append("a", std::string("\xFF\xFEo\0k\0\n\0", 8));
  spool();
  wait_until([&] { return status().has("trouble"); });
  EXPECT_EQ(
      status()["trouble"].text(),
      path("a") + R"( is not read: it begins with the byte order mark of UTF-16; set "encoding": "UTF-16")");
  EXPECT_EQ(receive(0), Lines{});
  EXPECT_EQ(names(), Lines{"a"});
  spool(R"("encoding": "UTF-16")");
  EXPECT_EQ(receive(1), Lines{"ok"});
  wait_for({"a.COMPLETED"});
}

TEST_F(Spool, HalfReadFileIsResumed) {
  append("a", numbered(1, 9000));
  pause(1);
  spool();
  const Lines first = receive(1);
  stop();
  resume();
  restart();
  EXPECT_EQ(first + receive(9000 - first.size()), numbered(1, 9000));
  wait_for({"a.COMPLETED"});
}

}  // namespace
}  // namespace rollway::sources::files

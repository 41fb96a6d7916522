#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "shared/base/file_stat.h"
#include "shared/base/hash.h"
#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

using Tailing = Rig;

TEST_F(Tailing, FindsFilesAtAnyDepthInFoldersThatAppearLater) {
  tail(
      "later/**/*.log",
      R"("exclude": ["skip-*", "private/**"], "exclude_path_regex": "/tmp\\d/", "scan_interval": "1h", "name_field": "name")");
  for (const char* name : {"skip-1.log", "x/private/p.log", "x/tmp1/t.log", "x/other.txt", "x/.hidden.log"}) {
    append(std::string("later/") + name, "unwanted\n");
  }
  append("later/top.log", "top\n");
  EXPECT_EQ(receive(1), Lines{"top"});
  append("later/x/y/z/deep.log", "deep\n");
  EXPECT_EQ(receive(1), Lines{"deep"});
  EXPECT_EQ(fields.at(1)["name"].text(), "deep.log");

  EXPECT_EQ(to_json(source->explain(path("later/skip-1.log")))["excluded_by"].text(), "skip-*");
  EXPECT_EQ(to_json(source->explain(path("later/top.log")))["files"].items().at(0)["acknowledged"].integer(),
            4);
  EXPECT_EQ(to_json(source->explain(path("later/absent.log")))["skipped"].text(), "it does not exist");
  EXPECT_TRUE(to_json(source->explain(path("later/x/other.txt"))).is_null());
}

TEST_F(Tailing, PeriodicScanFindsWhatInotifyDoesNotTell) {
  append("a.log", "");
  append("elsewhere/.keep", "");
  ASSERT_EQ(::link(path("a.log").c_str(), path("elsewhere/same").c_str()), 0);
  age("", 1h);
  tail("a.log", R"("scan_interval": "20ms")");
  append("elsewhere/same", "through another name\n");
  EXPECT_EQ(receive(1), Lines{"through another name"});
}

TEST_F(Tailing, WhatCannotBeReadIsNamedAndTheRestGoOn) {
  append("good.log", "fine\n");
  ASSERT_EQ(::mkfifo(path("pipe.log").c_str(), 0600), 0);
  link("loop.log", "loop.log");
  link("sub/up", "..");
  link("secret.log", positions_path());
  replace_file(positions_path(), "");
  append("packed.log.xz", "binary\n");
  tail("**/*.log*");
  EXPECT_EQ(receive(1), Lines{"fine"});
  Lines named;
  for (const Json all = status(); const Json& file : all["files"].items()) {
    if (file.has("trouble")) named.push_back(file["path"].text());
  }
  std::ranges::sort(named);
  EXPECT_EQ(named, (Lines{path("loop.log"), path("packed.log.xz"), path("pipe.log"), path("secret.log"),
                          path("sub/up")}));
  EXPECT_TRUE(status()["trouble"].text().ends_with("is a symlink loop; remove or exclude it (and 4 more)"));
}

TEST_F(Tailing, OldFileIsIgnoredUntilItIsWrittenTo) {
  append("old.log", "stale\n");
  age("old.log", 2h);
  append("new.log", "fresh\n");
  tail("*.log", R"("ignore_older": "1h")");
  EXPECT_EQ(receive(1), Lines{"fresh"});
  append("old.log", "revived\n");
  EXPECT_EQ(receive(1), Lines{"revived"});
}

TEST_F(Tailing, BacklogOfOneFileDoesNotHoldUpAnother) {
  append("a.log", numbered(1, 50'000));
  append("b.log", "urgent\n");
  pause(2);
  tail("*.log");
  const Lines first = receive(2);
  EXPECT_NE(std::find(first.begin(), first.end(), "urgent"), first.end());
  const Json file = status()["files"].items().at(0);
  EXPECT_EQ(file["path"].text(), path("a.log"));
  EXPECT_EQ(file["lag"].integer(), 14 * 50'000 - file["read"].integer());
}

TEST_F(Tailing, RateLimitSlowsAndDropsNothing) {
  for (const std::string option : {"rate_limit", "file_rate_limit"}) {
    append(option, numbered(1, 1000));
    const Instant began = now();
    tail(option, fmt::format(R"("{}": "56KB")", option));
    EXPECT_EQ(receive(1000), numbered(1, 1000));
    EXPECT_GE(since(began), 170ms);
  }
}

TEST_F(Tailing, TrickleTakesSmallBuffers) {
  append("a.log", numbered(1, 1));
  tail("a.log");
  receive(1);
  EXPECT_LT(largest_footprint, 1024U);
}

TEST_F(Tailing, MoreFilesThanDescriptorsAreAllFollowed) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit low{64, limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  for (int round = 0; round < 2; ++round) {
    for (int number = 0; number < 200; ++number)
      append(fmt::format("{}.log", number), numbered(number, number));
    if (round == 0) tail("*.log");
    Lines lines = receive(200);
    std::sort(lines.begin(), lines.end());
    EXPECT_EQ(lines, numbered(0, 199));
  }
  EXPECT_FALSE(status().has("trouble"));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

TEST_F(Tailing, BacklogGivesTheSameRecordsHoweverTheOutputStalls) {
  Lines traces;
  for (int number = 0; number < 40; ++number) {
    traces.push_back(fmt::format("2024 ERROR {}\njava.lang.Error", number));
    for (int line = 0; line < 600; ++line) traces.back() += "\n\tat a.B.c(B.java:1)";
  }
  append("a.log", traces);
  pause(1);
  tail("a.log", R"("multiline": {"preset": "java", "timeout": "1ms"})");
  while (bodies.size() < traces.size()) {
    idle(10ms);
    pause(1);
    source->resume();
  }
  EXPECT_EQ(bodies, traces);
}

TEST_F(Tailing, IdleTimeEndsALastLineOnlyAtTheTrueEnd) {
  const std::string line(50'000, 'x');
  append("a.log", line);
  tail("a.log", R"("unterminated_timeout": "1ms")");
  EXPECT_EQ(receive(1), Lines{line});
  restart();
  append("a.log", "\nnext\n");
  EXPECT_EQ(receive(1), Lines{"next"});
}

TEST_F(Tailing, OnceGivesAllThatIsThereAndIsThenExhausted) {
  settings.once = true;
  append("a.log.1", "E 1\n at a\n");
  append("a.log", " at b\nE 2\n at c");
  tail("a.log*", R"("multiline": {"start": "^E", "timeout": "1h"})");
  wait_until([&] { return source->is_exhausted(); });
  EXPECT_EQ(bodies, (Lines{"E 1\n at a\n at b", "E 2\n at c"}));
}

class TakingOver : public Rig {
 protected:
  FileStat stat_of(std::string_view name) const { return *stat_file(path(name)); }
};

TEST_F(TakingOver, FlumesPositionsHoldAcrossARotationAndOnlyOnce) {
  append("a.log", numbered(1, 10));
  append("flume.json",
         fmt::format(R"([{{"inode":{},"pos":56,"file":"{}"}}])", stat_of("a.log").inode, path("a.log")));
  append("a.log.2", "read long ago\n");
  move("a.log", "a.log.1");
  append("a.log", numbered(11, 12));
  tail("a.log", R"("take_over": "@/flume.json", "start": "end")");
  EXPECT_EQ(receive(8), numbered(5, 12));
  overwrite("flume.json", "no longer looked at");
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(TakingOver, FilebeatsSnapshotAndLogAreReplayed) {
  for (const int first : {100, 200, 300, 400})
    append(fmt::format("{}.log", first), numbered(first, first + 99));
  const auto native = [&](std::string_view name) {
    return fmt::format("native::{}-{}", stat_of(name).inode, stat_of(name).device);
  };
  const auto old_entry = [&](std::string_view name, int offset) {
    return fmt::format(R"("source":"{}","offset":{},"FileStateOS":{{"inode":{},"device":{}}})", path(name),
                       offset, stat_of(name).inode, stat_of(name).device + 1);
  };
  append("fb/registry/filebeat/7.json", fmt::format(R"([{{"_key":"one",{}}}, {{"_key":"four",{}}}])",
                                                    old_entry("100.log", 14), old_entry("400.log", 14)));
  const auto set = [&](int id, const std::string& key, const std::string& value) {
    append("fb/registry/filebeat/log.json",
           fmt::format("{{\"op\":\"set\",\"id\":{}}}\n{{\"k\":\"{}\",\"v\":{{{}}}}}\n", id, key, value));
  };
  const std::string cursor = R"("cursor":{"offset":1386},"meta":{"source":"/elsewhere"},"ttl":1)";
  set(7, "one", old_entry("100.log", 0));
  set(8, "one", old_entry("100.log", 1386));
  set(9, "filestream::app::" + native("200.log"), cursor);
  set(10, "filestream::app::fingerprint::" + sha256(text_of(numbered(300, 399)).substr(0, 1024)), cursor);
  set(11, "four", old_entry("400.log", 99'999));
  set(13, "one", old_entry("100.log", 0));
  tail("*.log", R"("take_over": "@/fb")");
  EXPECT_EQ(receive(103), numbered(199, 199) + numbered(299, 299) + numbered(399, 499));
}

TEST_F(TakingOver, MissingFileIsNoErrorButAForeignOneIs) {
  append("a.log", numbered(1, 2));
  append("notes.txt", "hello");
  EXPECT_THROW(tail("a.log", R"("take_over": "@/notes.txt")"), Error);
  tail("a.log", R"("take_over": "@/absent")");
  EXPECT_EQ(receive(2), numbered(1, 2));
}

}  // namespace
}  // namespace rollway::sources::files

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <random>
#include <set>

#include "node/main/registry.h"
#include "node/sinks/file/members.h"
#include "node/sinks/file/write_intents.h"
#include "shared/base/file_stat.h"
#include "shared/base/random.h"
#include "tests/support/errors.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/scratch.h"

namespace rollway::sinks::file {
namespace {

using Texts = std::vector<std::string>;

struct Port : SinkPort {
  void settle(uint64_t /*id*/, BatchPtr rest, std::vector<Rejection> rejections) override {
    ++settled;
    rejection_count += rejections.size();
    for (const Event& event : rest ? rest->events : std::vector<Event>()) unsent.emplace_back(event.body);
    for (const Rejection& rejection : rejections) {
      for (const Event& event : rejection.batch->events) {
        rejected.push_back(fmt::format("{} {}", event.body, rejection.cause.reason));
      }
      detail = rejection.cause.detail;
    }
  }
  void set_trouble(const std::optional<Error>& error) override { trouble = error ? error->what() : ""; }
  void wake() override {}

  std::atomic<int> settled = 0;
  Texts unsent;
  Texts rejected;
  size_t rejection_count = 0;
  std::string detail;
  std::string trouble;
};

struct FileSink : testing::Test {
  FileSink() {
    factories = builtin_factories();
    node.resource<storage::NodeDisk>().disk = disk;
  }

  std::unique_ptr<Sink> make(const std::string& path, Json options = {}) {
    options.set("type", "file");
    options.set("path", scratch / path);
    auto made = factories.sinks.at("file")({node, "web", "out", options, port});
    made->start();
    return made;
  }

  // With `apps`, each event has the field "app".
  void send(Sink& to, const Texts& bodies, const std::vector<Json>& apps = {}) {
    auto batch = std::make_shared<Batch>();
    batch->received = 1'714'979'289'000;
    for (size_t i = 0; i < bodies.size(); ++i) {
      Event& event = batch->events.emplace_back(Event{batch->arena.copy(bodies[i])});
      if (i < apps.size()) event.fields = Value::of_json(Json::object({{"app", apps[i]}}), batch->arena);
    }
    to.send({static_cast<uint64_t>(++sent), batch});
  }

  void await(const std::function<bool()>& condition) { ASSERT_TRUE(node.loop.run_until(condition, 60s)); }

  void write(Sink& to, const Texts& bodies, const std::vector<Json>& apps = {}) {
    await([&] { return to.is_ready(); });
    send(to, bodies, apps);
    await([&] { return port.settled == sent; });
  }

  std::string text(const std::string& path) const { return content_of(scratch / path); }

  // The rolled files, oldest first, and then the current one.
  Texts generations() const {
    Texts texts;
    for (const std::string& name : list_folder(scratch / "out")) {
      if (name != "a.log" && name != "data") texts.push_back(text("out/" + name));
    }
    if (file_exists(scratch / "out/a.log")) texts.push_back(text("out/a.log"));
    return texts;
  }

  Scratch scratch;
  std::shared_ptr<FaultyDisk> disk = std::make_shared<FaultyDisk>();
  Node node{{.data_dir = scratch / "out/data", .allow_path = {scratch / "out"}}};
  Factories factories;
  Port port;
  int sent = 0;
};

TEST_F(FileSink, AppendsOneEventALineAndMakesItsFolders) {
  const auto sink = make("out/deep/a.log");
  EXPECT_FALSE(file_exists(scratch / "out")) << "preparing changes nothing";
  write(*sink, {"one", "", "two\n  lines"});
  write(*make("out/deep/a.log", Json::object({{"codec", "json"}})), {"three"}, {"shop"});
  EXPECT_EQ(text("out/deep/a.log"), "one\n\ntwo\n  lines\n{\"app\":\"shop\",\"message\":\"three\"}\n");
}

TEST_F(FileSink, WhatItAcknowledgedSurvivesAPowerLossAtEveryStep) {
  const auto check = [&] {
    const int settled = port.settled;
    std::string all;
    for (const auto& [path, bytes] : disk->after(FaultyDisk::Crash::kAllLost)) all += bytes;
    for (int i = 0; i < settled; ++i) EXPECT_NE(all.find(fmt::format("a{0}\n", i)), std::string::npos);
    for (int i = 0; i < settled; ++i) EXPECT_NE(all.find(fmt::format("b{0}\n", i)), std::string::npos);
  };
  disk->before_step = check;
  const auto sink = make("out/a.log", Json::object({{"roll_size", 10}}));
  for (int i = 0; i < 8; ++i) write(*sink, {fmt::format("a{}", i), fmt::format("b{}", i)});
  check();
}

TEST_F(FileSink, SharesOneSyncBetweenTheBatchesThatWait) {
  const auto sink = make("out/a.log");
  for (int i = 0; i < 50; ++i) send(*sink, {"x"});
  await([&] { return port.settled == sent; });
  EXPECT_EQ(disk->syncs, 2);
}

TEST_F(FileSink, ASuccessorWritesAfterItsPredecessorAndRepeatsNothing) {
  const auto old = make("out/a.log");
  const auto successor = make("out/a.log", Json::object({{"roll_size", kMiB}}));
  ASSERT_EQ(old->queue_key(), successor->queue_key());
  for (const char* body : {"1", "2", "3"}) send(*old, {body});
  write(*successor, {"4"});
  EXPECT_EQ(text("out/a.log"), "1\n2\n3\n4\n");
}

TEST_F(FileSink, AFullDiskReturnsEverythingLeavesNoHalfLineAndHeals) {
  const auto sink = make("out/a.log");
  write(*sink, {"one"});
  disk->space = 6;
  send(*sink, {"two", "three"});
  send(*sink, {"4"});
  await([&] { return port.settled == sent; });
  EXPECT_EQ(std::set(port.unsent.begin(), port.unsent.end()), (std::set<std::string>{"two", "three", "4"}));
  EXPECT_NE(port.trouble.find("a.log: No space left"), std::string::npos);
  EXPECT_EQ(text("out/a.log"), "one\n");
  disk->space = kMiB;
  write(*sink, {"two"});
  EXPECT_EQ(port.trouble, "");
}

TEST_F(FileSink, ReturnsOnlyTheEventsOfTheFileThatFailed) {
  const auto sink = make("out/%{app}.log");
  disk->space = 8;
  write(*sink, {"a1", "long enough", "a2"}, {"a", "b", "a"});
  EXPECT_EQ(text("out/a.log"), "a1\na2\n");
  EXPECT_EQ(port.unsent, Texts{"long enough"});
}

TEST_F(FileSink, RecallReturnsWhatIsNotYetBeingWritten) {
  const auto sink = make("out/a.log");
  send(*sink, {"1"});
  send(*sink, {"2"});
  sink->recall();
  EXPECT_EQ(port.unsent, Texts{"2"});
  write(*sink, {"3"});
  EXPECT_EQ(text("out/a.log"), "1\n3\n");
}

// Leaves what a kill would, `kept` bytes into a write of "two\nthree\n" that follows "one\n".
struct FileSinkAfterKill : FileSink {
  void kill_after(size_t kept) {
    make_folders(scratch / "out");
    overwrite(path, "one\n");
    struct stat info{};
    ASSERT_EQ(::stat(path.c_str(), &info), 0);
    const std::string copy = node.settings.data_dir + "/write-intents/0";
    std::string left;
    {
      WriteIntents last_run(node);
      last_run.recover_file(path);
      last_run.record({path, info.st_ino, 4, "two\nthree\n"});
      left = content_of(copy);
    }
    ASSERT_FALSE(file_exists(copy)) << "a clean stop keeps no copy";
    make_folders(parent_folder(copy));
    overwrite(copy, left);
    append(std::string("two\nthree\n").substr(0, kept));
  }

  void append(std::string_view bytes) const { write_all(open_file(path, O_WRONLY | O_APPEND), bytes, path); }

  const std::string path = scratch / "out/a.log";
};

TEST_F(FileSinkAfterKill, FinishesItsWriteBeforeTheNext) {
  kill_after(6);
  write(*make("out/a.log"), {"four"});
  EXPECT_EQ(text("out/a.log"), "one\ntwo\nthree\nfour\n");
}

TEST_F(FileSinkAfterKill, FinishesItsWriteInAFileThatWasRotatedAndGetsNoMore) {
  kill_after(1);
  disk->rename(path, path + ".1");
  const auto sink = make("out/other.log");
  await([&] { return text("out/a.log.1") == "one\ntwo\nthree\n"; });
}

TEST_F(FileSinkAfterKill, AddsNothingForAWriteThatNeverBegan) {
  kill_after(0);
  write(*make("out/a.log"), {"four"});
  EXPECT_EQ(text("out/a.log"), "one\nfour\n");
}

TEST_F(FileSinkAfterKill, LeavesAFileAloneThatAnotherProgramHasAppendedTo) {
  kill_after(2);
  append("!");
  write(*make("out/a.log"), {"four"});
  EXPECT_EQ(text("out/a.log"), "one\ntw!\nfour\n");
}

TEST_F(FileSink, AFailedWriteCutsOffNothingOfAnotherProgram) {
  const auto sink = make("out/a.log");
  write(*sink, {"one"});
  // The next steps are the write and then its sync.
  disk->first_failure = disk->last_failure = disk->steps + 2;
  disk->before_step = [&] {
    if (disk->steps + 1 != disk->first_failure) return;
    write_all(open_file(scratch / "out/a.log", O_WRONLY | O_APPEND), "theirs\n", "a.log");
  };
  write(*sink, {"two"});
  EXPECT_EQ(port.unsent, Texts{"two"});
  EXPECT_EQ(text("out/a.log"), "one\ntwo\ntheirs\n");
}

TEST_F(FileSink, StartsANewLineAfterOneThatWasCutShort) {
  make_folders(scratch / "out");
  overwrite(scratch / "out/a.log", "hal");
  write(*make("out/a.log"), {"half"});
  EXPECT_EQ(text("out/a.log"), "hal\nhalf\n");
}

TEST_F(FileSink, FollowsItsPathWhenTheFileIsMovedAway) {
  const auto sink = make("out/a.log");
  write(*sink, {"1"});
  disk->rename(scratch / "out/a.log", scratch / "out/a.log.1");
  write(*sink, {"2"});
  EXPECT_EQ(generations(), (Texts{"1\n", "2\n"}));
}

TEST_F(FileSink, RollsBetweenLinesBeforeItPassesTheSize) {
  const auto sink = make("out/a.log", Json::object({{"roll_size", 8}}));
  write(*sink, {"one", "two", "3", "longer than the size", "4"});
  write(*sink, {"five"});
  EXPECT_EQ(generations(), (Texts{"one\ntwo\n", "3\n", "longer than the size\n", "4\nfive\n"}));
}

TEST_F(FileSink, KeepsOnlyTheNewestRolledFilesAndNoOthersAreTouched) {
  make_folders(scratch / "out");
  overwrite(scratch / "out/a.log.0", "not mine");
  write(*make("out/a.log", Json::object({{"roll_size", 1}, {"keep", 2}})), {"1", "2", "3", "4", "5"});
  EXPECT_EQ(generations(), (Texts{"not mine", "3\n", "4\n", "5\n"}));
}

TEST_F(FileSink, RollsAnIdleFileWhenItsIntervalEnds) {
  const auto sink = make("out/a.log", Json::object({{"roll_interval", 50}}));
  write(*sink, {"1"});
  await([&] { return !file_exists(scratch / "out/a.log"); });
  EXPECT_EQ(generations(), Texts{"1\n"});
}

TEST_F(FileSink, RollsAFileFromAnEarlierIntervalAfterARestart) {
  write(*make("out/a.log"), {"old"});
  const std::array<timeval, 2> long_ago{};
  ASSERT_EQ(::utimes((scratch / "out/a.log").c_str(), long_ago.data()), 0);
  write(*make("out/a.log", Json::object({{"roll_interval", int64_t{1} << 40}})), {"new"});
  EXPECT_EQ(generations(), (Texts{"old\n", "new\n"}));
}

TEST_F(FileSink, TakesFieldsAndDatesIntoItsPath) {
  write(*make("out/%{app:other}/%Y-%m-%d-%H.log"), {"1", "2", "3", "4"}, {"shop", 7, "shop"});
  EXPECT_EQ(text("out/shop/2024-05-06-07.log"), "1\n3\n");
  EXPECT_EQ(text("out/7/2024-05-06-07.log"), "2\n");
  EXPECT_EQ(text("out/other/2024-05-06-07.log"), "4\n");
}

TEST_F(FileSink, AFieldsValueCannotLeaveTheFolder) {
  write(*make("out/in/%{app}/a.log"), {"1", "2", "3", "4", "5", "6"},
        {"..", "../../x", "/etc", "", ".", std::string("a\0\nb", 4)});
  EXPECT_EQ(list_folder(scratch / "out"), (Texts{"data", "in"}));
  EXPECT_EQ(list_folder(scratch / "out/in"), (Texts{"_", "_.", "_._.._x", "_etc", "a__b"}));
  EXPECT_EQ(port.rejected, Texts{});
}

TEST_F(FileSink, AValueThatNamesALinkOrCannotBeANameBecomesADeadLetter) {
  make_folders(scratch / "out/elsewhere");
  ASSERT_EQ(::symlink("elsewhere", (scratch / "out/link").c_str()), 0);
  overwrite(scratch / "out/file", "");
  write(*make("out/%{app}/a.log"), {"1", "2", "3", "4", "5"},
        {"link", "file", std::string(300, 'x'), "data", "fine"});
  EXPECT_EQ(port.rejected, (Texts{"1 bad_path", "2 bad_path", "3 bad_path", "4 bad_path"}));
  EXPECT_EQ(port.rejection_count, 1) << "one for each reason, whatever the details";
  EXPECT_EQ(port.trouble, "");
  EXPECT_EQ(list_folder(scratch / "out/elsewhere"), Texts{});
  EXPECT_FALSE(file_exists(scratch / "out/data/a.log"));
  EXPECT_EQ(text("out/fine/a.log"), "5\n");
}

TEST_F(FileSink, AnEventWithoutTheFieldBecomesADeadLetter) {
  write(*make("out/%{app}.log"), {"1", "2"}, {"shop"});
  EXPECT_EQ(port.rejected, Texts{"2 missing_field"});
  EXPECT_TRUE(port.detail.starts_with("the event has no app")) << port.detail;
}

TEST_F(FileSink, RefusesAPathThatTheNodeDoesNotAllowOrThatIsNoFile) {
  EXPECT_ERROR(make("a.log"), "path: " + scratch / "a.log is outside this node's --allow-path");
  EXPECT_ERROR(make("other/%{app}.log"), "outside this node's --allow-path");
  EXPECT_ERROR(make("out/data/a.log"), "is closed to topologies");
  make_folders(scratch / "out/folder");
  EXPECT_ERROR(make("out/folder"), "is not a regular file");
}

TEST_F(FileSink, ALinkSwappedInLaterLeadsNowhereThatIsNotAllowed) {
  const auto sink = make("out/a.log");
  make_folders(scratch / "out");
  overwrite(scratch / "secret", "");
  ASSERT_EQ(::symlink("../secret", (scratch / "out/a.log").c_str()), 0);
  write(*sink, {"1"});
  EXPECT_EQ(port.unsent, Texts{"1"});
  EXPECT_NE(port.trouble.find("--allow-path"), std::string::npos);
  EXPECT_EQ(text("secret"), "");
}

using compression::Format;

struct CompressedFileSink : FileSink, testing::WithParamInterface<Format> {
  std::unique_ptr<Sink> make_eager(Json options = {}) {
    options.set("linger", 0);
    return make(name, options);
  }

  // Throws Error for a damaged member, and marks one that is cut short.
  static std::string expand(std::string_view bytes) {
    std::string text;
    std::string piece(kMiB, '\0');
    while (!bytes.empty()) {
      std::span<char> room(piece);
      const auto member = compression::Decompressor::make(*compression::format_by_name(suffix())->algorithm);
      if (!member->expand(bytes, room)) return text + "(cut short)";
      text.append(piece, 0, piece.size() - room.size());
    }
    return text;
  }

  static std::string suffix() { return std::string(suffix_of(GetParam())); }
  static std::string member(std::string text) { return make_member(std::move(text), GetParam()); }

  void start_with(const std::string& bytes) const {
    make_folders(scratch / "out");
    overwrite(scratch / name, bytes);
  }

  // The rolled files, oldest first.
  Texts rolled() const {
    Texts names = list_folder(scratch / "out");
    std::erase_if(names, [](const std::string& other) { return other.find('Z') == std::string::npos; });
    return names;
  }

  const std::string name = "out/a.log" + suffix();
};

INSTANTIATE_TEST_SUITE_P(Formats, CompressedFileSink, testing::Values(Format::kGzip, Format::kZstd),
                         [](const auto& test) { return std::string(coding_of(test.param)); });

TEST_P(CompressedFileSink, TheSuffixDecidesUnlessTheOptionDoes) {
  write(*make(name), {"one"});
  write(*make(name), {"two"});
  EXPECT_EQ(expand(text(name)), "one\ntwo\n");
  write(*make("out/b.log", Json::object({{"compression", coding_of(GetParam())}})), {"three"});
  EXPECT_EQ(expand(text("out/b.log")), "three\n");
  write(*make("out/c" + suffix(), Json::object({{"compression", "none"}})), {"four"});
  EXPECT_EQ(text("out/c" + suffix()), "four\n");
}

TEST_P(CompressedFileSink, SmallBatchesShareAMemberUntilThereIsEnoughOrAFlush) {
  const auto sink = make(name, Json::object({{"linger", 3'600'000}}));
  const std::string large(40 * kKiB, 'x');
  write(*sink, {large});
  send(*sink, {"1"});
  send(*sink, {"2"});
  write(*sink, {large});
  send(*sink, {"3"});
  send(*sink, {"4"});
  sink->flush(Sink::Flush::kEnd);
  await([&] { return port.settled == sent; });
  EXPECT_EQ(text(name), member(large + "\n") + member("1\n2\n" + large + "\n") + member("3\n4\n"));
}

TEST_P(CompressedFileSink, ALingeringWriteGoesBeforeThatOfASuccessor) {
  const auto old = make(name, Json::object({{"linger", 3'600'000}}));
  write(*old, {"1"});
  send(*old, {"2"});
  write(*make_eager(), {"3"});
  EXPECT_EQ(expand(text(name)), "1\n2\n3\n");
}

TEST_P(CompressedFileSink, AFailedWriteLeavesNoPartOfAMember) {
  const auto sink = make_eager();
  write(*sink, {"one"});
  disk->space = 6;
  write(*sink, {"two"});
  EXPECT_EQ(port.unsent, Texts{"two"});
  EXPECT_EQ(text(name), member("one\n"));
  disk->space = kMiB;
  write(*sink, {"two"});
  EXPECT_EQ(expand(text(name)), "one\ntwo\n");
}

TEST_P(CompressedFileSink, FinishesAMemberThatAKillCutShort) {
  const std::string first = member("one\n");
  const std::string second = member("two\n");
  start_with(first + second.substr(0, 7));
  const std::string copy = node.settings.data_dir + "/write-intents/0";
  std::string left;
  {
    WriteIntents last_run(node);
    last_run.recover_file(scratch / name);
    last_run.record({scratch / name, stat_file(scratch / name)->inode, first.size(), second});
    left = content_of(copy);
  }
  make_folders(parent_folder(copy));
  overwrite(copy, left);
  write(*make_eager(), {"three"});
  EXPECT_EQ(expand(text(name)), "one\ntwo\nthree\n");
}

TEST_P(CompressedFileSink, MovesAMemberAsideThatWasTornAtAnyByte) {
  const std::string second = member("two\n");
  std::string moved;
  for (size_t kept = 1; kept < second.size(); ++kept) {
    // Some file systems keep the size, and lose the content.
    for (const size_t zeros : {size_t{0}, second.size()}) {
      const std::string torn = second.substr(0, kept) + std::string(zeros, '\0');
      if (torn.starts_with(second)) continue;
      start_with(member("one\n") + torn);
      write(*make_eager(), {"three"});
      EXPECT_EQ(expand(text(name)), "one\nthree\n") << kept;
      moved += torn;
    }
  }
  EXPECT_EQ(text(name + ".damaged"), moved);
}

TEST_P(CompressedFileSink, FindsAHoleBeforeTheLastMemberOfALargeFile) {
  std::string whole;
  while (whole.size() < 3 * kMiB) whole += member(random_token(50'000) + "\n");
  start_with(whole);
  write(*make_eager(), {"next"});
  EXPECT_TRUE(text(name) == whole + member("next\n"));

  std::string holed = member(random_token(50'000) + "\n");
  holed.replace(8192, 4096, 4096, '\0');
  start_with(whole + holed + member("unacknowledged\n"));
  write(*make_eager(), {"next"});
  EXPECT_TRUE(text(name) == whole + member("next\n"));
  EXPECT_TRUE(text(name + ".damaged") == holed + member("unacknowledged\n"));
}

TEST_P(CompressedFileSink, CutsNothingOffThatItCouldNotCopy) {
  const std::string torn = member("one\n") + member("two\n").substr(0, 9);
  start_with(torn);
  disk->space = 4;
  write(*make_eager(), {"three"});
  EXPECT_EQ(port.unsent, Texts{"three"});
  EXPECT_EQ(text(name), torn);
}

TEST_P(CompressedFileSink, EndsALineThatAnotherProgramLeftUnfinished) {
  const auto sink = make_eager();
  write(*sink, {"one"});
  write_all(open_file(scratch / name, O_WRONLY | O_APPEND), member("hal"), name);
  write(*sink, {"two"});
  EXPECT_EQ(expand(text(name)), "one\nhal\ntwo\n");
}

TEST_P(CompressedFileSink, RollsAFileOfAnotherFormatUnderANameThatFitsIt) {
  start_with("plain\n");
  write(*make_eager(), {"one"});
  ASSERT_EQ(rolled().size(), 1);
  EXPECT_TRUE(rolled()[0].ends_with('Z'));
  EXPECT_EQ(text("out/" + rolled()[0]), "plain\n");

  write(*make_eager(Json::object({{"compression", "none"}})), {"plain again"});
  ASSERT_EQ(rolled().size(), 2);
  EXPECT_TRUE(rolled()[0].ends_with("Z" + suffix()));
  EXPECT_EQ(expand(text("out/" + rolled()[0])), "one\n");
  EXPECT_EQ(text(name), "plain again\n");
}

TEST_P(CompressedFileSink, RollSizeCountsTheBytesOnDisk) {
  Texts lines;
  std::string all;
  for (int i = 0; i < 2000; ++i)
    all += lines.emplace_back(fmt::format("{} {}", i, std::string(90, 'x'))) + "\n";
  write(*make_eager(Json::object({{"roll_size", 2000}})), lines);
  std::string found;
  ASSERT_GT(rolled().size(), 1);
  for (const std::string& other : rolled()) {
    const std::string bytes = text("out/" + other);
    EXPECT_LE(bytes.size(), 2000);
    EXPECT_GT(bytes.size(), 1700);
    found += expand(bytes);
  }
  EXPECT_EQ(found + expand(text(name)), all);
}

TEST_P(CompressedFileSink, AMemberOfRandomBytesFitsItsLimit) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp, cert-msc32-c): the same bytes in each run
  for (const uint64_t size : {40, 1000, 70'000, 256 * 1024}) {
    std::string noise(max_text_size(size, GetParam()), '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    EXPECT_LE(member(noise).size(), size);
  }
}

TEST_P(CompressedFileSink, KeepCountsPlainRolledFilesByTheirTimeAndNotThoseOfAnotherPath) {
  start_with("");
  overwrite(scratch / (name + ".20200101T000000.000Z"), "plain\n");
  overwrite(scratch / "out/a.log.20190101T000000.000Z", "of a.log\n");
  write(*make_eager(Json::object({{"roll_size", 1}, {"keep", 2}})), {"1", "2", "3"});
  ASSERT_EQ(rolled().size(), 3);
  EXPECT_EQ(text("out/" + rolled()[0]), "of a.log\n");
  EXPECT_EQ(expand(text("out/" + rolled()[1]) + text("out/" + rolled()[2]) + text(name)), "1\n2\n3\n");
}

TEST_P(CompressedFileSink, RollsTheLongestNameThatAFieldMayMake) {
  const auto sink =
      make("out/%{app}", Json::object({{"compression", coding_of(GetParam())}, {"roll_size", 1}}));
  const std::string longest(231, 'x');
  write(*sink, {"1", "2"}, {longest, longest});
  EXPECT_EQ(port.trouble, "");
  EXPECT_EQ(rolled().size(), 1);
}

}  // namespace
}  // namespace rollway::sinks::file

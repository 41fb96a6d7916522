// Zero bytes that become text later, as NFS clients and memory-mapped appenders leave them.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "tests/node/sources/files/rig.h"

namespace rollway::sources::files {
namespace {

class Zeros : public Rig {
 protected:
  ~Zeros() override {
    if (map_ != nullptr) ::munmap(map_, kMapSize);
  }

  // Each numbered line has 14 bytes, and its own place.
  void write(int first, int last) {
    const std::string text = text_of(numbered(first, last));
    ASSERT_EQ(::pwrite(writer_.get(), text.data(), text.size(), (first - 1) * 14), std::ssize(text));
  }

  void resize(off_t size) { ASSERT_EQ(::ftruncate(writer_.get(), size), 0); }

  void write_mapped(size_t offset, std::string_view text) {
    if (map_ == nullptr)
      map_ = static_cast<char*>(::mmap(nullptr, kMapSize, PROT_WRITE, MAP_SHARED, writer_.get(), 0));
    text.copy(map_ + offset, text.size());
  }

  static constexpr size_t kMapSize = 4 * kMiB;

 private:
  const Fd writer_ = open_file(path("a.log"), O_RDWR | O_CREAT);
  char* map_ = nullptr;
};

TEST_F(Zeros, GapThatIsFilledSoonKeepsTheOrder) {
  for (const int size : {1, 30, 30'000}) {
    withdraw();
    resize(0);
    write(1, 10);
    write(11 + size, 20 + size);
    tail("a.log", "", fmt::format("gap{}", size));
    EXPECT_EQ(receive(10), numbered(1, 10));
    EXPECT_EQ(status()["lag"].integer(), 14 * (size + 10));
    write(11, 10 + size);
    EXPECT_EQ(receive(size + 10), numbered(11, 20 + size));
    stop();
    ::unlink(positions_path().c_str());
    ::unlink((positions_path() + ".previous").c_str());
  }
}

TEST_F(Zeros, GapAtTheStartOrWithinALineIsAwaitedToo) {
  write(300, 310);
  tail("a.log");
  EXPECT_EQ(receive(0), Lines{});
  write(1, 100);
  write_mapped(1400, "seq=0001");
  EXPECT_EQ(receive(100), numbered(1, 100));
  write(101, 299);
  EXPECT_EQ(receive(210), numbered(101, 310));
}

TEST_F(Zeros, GapThatIsFilledLateIsReadThen) {
  write(1, 10);
  write(30'001, 30'010);
  tail("a.log");
  EXPECT_EQ(receive(20), numbered(1, 10) + numbered(30'001, 30'010));
  write(11, 20);
  EXPECT_EQ(receive(10), numbered(11, 20));
  acknowledges = false;
  write(21, 25'000);
  receive(24'980);
  stop();
  acknowledges = true;
  write(25'001, 30'000);
  restart();
  EXPECT_EQ(receive(29'980), numbered(21, 30'000));
  restart();
  EXPECT_EQ(receive(0), Lines{});
}

TEST_F(Zeros, GapThatIsFilledAndThenCompressedIsReadInTheArchive) {
  write(1, 10);
  write(101, 110);
  settings.once = true;
  tail("a.log");
  receive(20);
  stop();
  write(11, 100);
  move("a.log", "a.log.1");
  compress("a.log.1");
  restart();
  EXPECT_EQ(receive(90), numbered(11, 100));
}

TEST_F(Zeros, ZerosLeftByACrashEndTheLineThatTheyCut) {
  append("a.log", "first\ncut sho" + std::string(3000, '\0') + "next\na" + std::string(9, '\0') + "b\n");
  age("a.log", 1h);
  tail("a.log");
  EXPECT_EQ(receive(4), (Lines{"first", "cut sho", "next", "a" + std::string(9, '\0') + "b"}));
}

TEST_F(Zeros, ZerosAtTheEndThatAreFilledRepeatNothing) {
  write(1, 10);
  tail("a.log");
  receive(10);
  for (int first = 11; first < 41; first += 10) {
    resize(14 * (first + 9));
    idle();
    if (first > 20) stop();
    write(first, first + 9);
    if (first > 20) restart();
    EXPECT_EQ(receive(10), numbered(first, first + 9));
  }
}

TEST_F(Zeros, MemoryMappedLogIsFollowedThroughItsLife) {
  resize(kMapSize / 2);
  tail("a.log", R"("scan_interval": "1h")");
  std::mt19937 chance(7);
  const std::string text = text_of(numbered(1, 200'000));
  size_t written = 0;
  for (int round = 0; written < text.size(); ++round) {
    const size_t end = std::min<size_t>(written + chance() % (round % 2 == 0 ? 50 : 900'000), text.size());
    if (end > kMapSize / 2) resize(kMapSize);
    if (round % 5 == 4) stop();
    write_mapped(written, std::string_view(text).substr(written, end - written));
    if (round % 5 == 4) restart();
    written = end;
    wait_until([&] { return bodies.size() >= written / 14; });
  }
  // Log4j cuts the zeros off when it closes the file.
  resize(std::ssize(text));
  move("a.log", "a.log.1");
  EXPECT_EQ(receive(200'000), numbered(1, 200'000));
}

TEST_F(Zeros, PreallocatedLogShowsItsLagAndHonoursStartAtEnd) {
  append("a.log", text_of(numbered(1, 10)) + std::string(kMiB, '\0'));
  pause();
  tail("a.log", R"("start": "end")");
  write(11, 20);
  wait_until([&] { return status()["lag"].integer() == 140; });
  resume();
  EXPECT_EQ(receive(10), numbered(11, 20));
}

TEST_F(Zeros, WriterThatStartsAgainBehindItsZerosIsFound) {
  resize(kMapSize / 2);
  write_mapped(0, "before\n");
  tail("a.log");
  receive(1);
  resize(kMapSize);
  idle();
  write_mapped(kMapSize / 2, "after\n");
  EXPECT_EQ(receive(1), Lines{"after"});
}

TEST_F(Zeros, ZerosThatShredWritesAreNoRoomForText) {
  write(1, 100);
  tail("a.log");
  receive(100);
  resize(4096);
  write_mapped(0, std::string(4096, '\0'));
  idle();
  std::mt19937 chance(7);
  std::string noise(4096, '\0');
  for (char& byte : noise) byte = static_cast<char>(chance());
  write_mapped(0, noise);
  append("a.log", "next\n");
  EXPECT_EQ(receive(1), Lines{"next"});
}

TEST_F(Zeros, ZerosOfUtf16AreText) {
  using namespace std::string_literals;
  resize(4096);
  tail("a.log", R"("encoding": "UTF-16LE")");
  write_mapped(0, "a\0\n\0"s);
  EXPECT_EQ(receive(1), Lines{"a"});
  write_mapped(4, "\0\1\n\0"s);
  EXPECT_EQ(receive(1), Lines{"\u0100"});
}

}  // namespace
}  // namespace rollway::sources::files

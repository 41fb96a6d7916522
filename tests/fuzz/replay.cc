// A fuzz target as a unit test. It runs in the folder tests/fuzz, as the program fuzz_NAME.

#include <gtest/gtest.h>

#include <cerrno>
#include <random>

#include "shared/base/file.h"
#include "shared/base/units.h"
#include "tests/fuzz/target.h"

namespace rollway {
namespace {

TEST(FuzzTarget, AcceptsItsSeeds) {
  ASSERT_FALSE(fuzz_seeds().empty());
  for (const std::string& seed : fuzz_seeds()) EXPECT_NO_THROW(fuzz(seed)) << seed;
}

TEST(FuzzTarget, AcceptsOrRefusesDamagedSeeds) {
  const std::vector<std::string> seeds = fuzz_seeds();
  std::mt19937 chance(1);
  for (int round = 0; round < 300; ++round) {
    std::string input = seeds[chance() % seeds.size()];
    for (size_t edits = 1 + chance() % 3; edits > 0; --edits) {
      const size_t place = chance() % (input.size() + 1);
      const size_t removed = chance() % 16 == 0 ? input.size() : chance() % 2;
      const char byte = static_cast<char>(chance());
      input.replace(place, removed, 1, byte);
    }
    EXPECT_NO_THROW(try_fuzz(input)) << "in round " << round;
  }
}

TEST(FuzzTarget, AcceptsOrRefusesWhatOnceBrokeIt) {
  const std::string folder =
      "findings/" + std::string(program_invocation_short_name).substr(sizeof "fuzz_" - 1) + "/";
  for (const std::string& name : list_folder(folder)) {
    EXPECT_NO_THROW(try_fuzz(read_file(folder + name, kMiB))) << name;
  }
}

}  // namespace
}  // namespace rollway

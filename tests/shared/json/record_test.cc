#include "shared/json/record.h"

#include <gtest/gtest.h>

#include <map>

namespace rollway {
namespace {

enum class Phase { kUnknown, kOpen };
constexpr auto enum_names(Phase /*phase*/) { return std::array{"unknown", "open"}; }

struct Part {
  int64_t count = 0;
  ROLLWAY_RECORD((), (count))
};

struct Whole {
  std::string name;
  Phase phase = Phase::kUnknown;
  std::optional<int64_t> size;
  bool is_cut = false;
  Millis wait = 5ms;
  Part part;
  std::map<std::string, std::vector<Part>> parts;
  ROLLWAY_RECORD((name, phase, wait), (size, is_cut, part, parts))
};

TEST(Record, LeavesOutOnlyTheOptionalMembersThatAreNotSet) {
  EXPECT_EQ(to_json(Whole()).dump(), R"({"name":"","phase":"unknown","wait":5})");
  EXPECT_EQ(to_json(Whole{.size = 0}).dump(), R"({"name":"","phase":"unknown","wait":5,"size":0})");
}

TEST(Record, ReadsWhatItWrites) {
  const std::string text = R"({"name":"a","phase":"open","wait":7,"size":9007199254740993,"is_cut":true,)"
                           R"("part":{"count":1},"parts":{"b":[{},{"count":2}]}})";
  EXPECT_EQ(to_json(from_json<Whole>(Json::parse(text))).dump(), text);
}

TEST(Record, ReadsARecordOfAnotherRelease) {
  const auto whole = from_json<Whole>(Json::parse(R"({"phase": "later", "new_key": 1})"));
  EXPECT_EQ(whole.phase, Phase::kUnknown);
  EXPECT_EQ(whole.wait, 5ms);
}

}  // namespace
}  // namespace rollway

#include "shared/event/field_path.h"

#include <gtest/gtest.h>

#include "shared/event/batch.h"
#include "shared/json/json.h"
#include "tests/support/errors.h"

namespace rollway {
namespace {

TEST(FieldPath, DotsNestUnlessEscaped) {
  Arena arena;
  Value fields = FieldPath("host.name").set_copy(Value::of_object(), Value::of_text("a"), arena);
  fields = FieldPath(R"(host\.ip)").set_copy(fields, Value::of_text("b"), arena);
  EXPECT_EQ(fields.to_json().dump(), R"({"host":{"name":"a"},"host.ip":"b"})");
  EXPECT_EQ(FieldPath("host.name").get(fields)->text(), "a");
  EXPECT_EQ(FieldPath("host.name.more").get(fields), nullptr);
  EXPECT_ERROR(FieldPath("a..b"), "empty");
}

TEST(FieldPath, AChangeLeavesSharedFieldsAlone) {
  Arena arena;
  const Value shared = Value::of_json(Json::parse(R"({"a": {"b": 1}, "c": 2})"), arena);
  EXPECT_EQ(FieldPath("a.b").set_copy(shared, Value::of_flag(true), arena).to_json().dump(),
            R"({"a":{"b":true},"c":2})");
  EXPECT_EQ(FieldPath("a.b").remove(shared, arena).to_json().dump(), R"({"c":2})");
  EXPECT_EQ(shared.to_json().dump(), R"({"a":{"b":1},"c":2})");
}

TEST(Batch, APartKeepsAndCountsTheWholeBuffer) {
  auto whole = std::make_shared<Batch>();
  const std::string_view text = whole->arena.copy(std::string(100'000, 'x'));
  const std::unique_ptr<Batch> part = Batch::part_of(whole, {{text.substr(0, 3)}});
  whole.reset();
  EXPECT_EQ(part->events[0].body, "xxx");
  EXPECT_GE(part->footprint(), 100'000);
}

}  // namespace
}  // namespace rollway

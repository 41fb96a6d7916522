#include "node/sinks/objects/object_table.h"

#include <gtest/gtest.h>

#include <random>

#include "node/sinks/objects/object_body.h"
#include "shared/base/text.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/scratch.h"

namespace rollway::sinks::objects {
namespace {

using Lines = std::multiset<std::string>;

ObjectTable::Rules rules_of(const char* pattern = "%{to}/") {
  Destination destination{.option = "prefix", .pattern = text::Template(pattern)};
  destination.options.roll_size = destination.options.buffer = kGiB;
  destination.options.roll_interval = 1h;
  return {destination.options, Partitioner(destination)};
}

// A body is "TO:TEXT", and gives the field `to`.
BatchPtr batch_of(const std::vector<std::string>& bodies) {
  auto batch = std::make_shared<Batch>();
  for (const std::string& body : bodies) {
    Event& event = batch->events.emplace_back(Event{batch->arena.copy(body)});
    if (const size_t colon = body.find(':'); colon != std::string::npos)
      event.fields = event.fields.with("to", Value::of_text(event.body.substr(0, colon)), batch->arena);
  }
  return batch;
}

class ObjectTableTest : public testing::Test {
 protected:
  ObjectTableTest() { table_.open(); }

  ObjectTable::Rejections append(const std::vector<std::string>& bodies) {
    return table_.append(std::vector{batch_of(bodies)}, rules_).at(0);
  }

  EncodedPiece encode(const ObjectTable::Sealed& sealed, const std::string& folder) const {
    return encode_piece({folder, sealed.object, sealed.uploaded, sealed.object->end_event()},
                        *make_line_encoder(rules_.options), false, false);
  }

  // Each as "PARTITION LINE LINE ".
  std::vector<std::string> take_sealed() {
    std::vector<std::string> texts;
    sealed_ = table_.take_summary(rules_).sealed;
    texts.reserve(sealed_.size());
    for (const auto& sealed : sealed_)
      texts.push_back(sealed.object->partition + " " +
                      replace_all(*encode(sealed, folder_).body.bytes, "\n", " "));
    return texts;
  }

  // What a node would upload if it started on this folder.
  Lines recover(const std::string& folder, std::set<std::string>* stems = nullptr) const {
    ObjectTable table(std::make_shared<storage::Disk>(), folder, "node");
    table.open();
    Lines lines;
    for (const auto& sealed : table.take_summary(rules_).sealed) {
      for (const std::string& line : split(*encode(sealed, folder).body.bytes, '\n')) lines.insert(line);
      if (stems != nullptr) stems->insert(sealed.object->stem);
    }
    lines.erase("");
    return lines;
  }

  Scratch scratch_;
  const std::string folder_ = scratch_ / "staged";
  const std::shared_ptr<FaultyDisk> disk_ = std::make_shared<FaultyDisk>();
  ObjectTable table_{disk_, folder_, "node"};
  ObjectTable::Rules rules_ = rules_of();
  std::vector<ObjectTable::Sealed> sealed_;
};

using Texts = std::vector<std::string>;

TEST_F(ObjectTableTest, SortsEventsIntoObjectsWithOneSync) {
  const auto rejections = append({"a:1", "b:2", "none", "a:3", "../\xFF:4"});
  EXPECT_EQ(disk_->syncs, 1);
  ASSERT_EQ(rejections.size(), 1);
  EXPECT_EQ(rejections[0].first, 2);
  append({"a:5"});
  EXPECT_EQ(take_sealed(), Texts());
  table_.seal_all();
  EXPECT_EQ(take_sealed(), (Texts{"_.__/ ../\xFF:4 ", "a/ a:1 a:3 a:5 ", "b/ b:2 "}));
}

TEST_F(ObjectTableTest, RollsBySizeCountAndAge) {
  rules_.options.roll_size = 9;
  append({"a:1", "a:2", "a:3", "a:far too long", "a:4"});
  EXPECT_EQ(take_sealed(), (Texts{"a/ a:1 a:2 ", "a/ a:3 ", "a/ a:far too long "}));
  EXPECT_TRUE(std::ranges::is_sorted(sealed_, {}, [](const auto& sealed) { return sealed.object->stem; }));
  rules_.options.roll_count = 1;
  append({"a:5"});
  EXPECT_EQ(take_sealed(), (Texts{"a/ a:4 ", "a/ a:5 "}));
  rules_ = rules_of();
  append({"a:6"});
  rules_.options.roll_interval = 0ms;
  table_.seal_due(rules_);
  EXPECT_EQ(take_sealed(), Texts{"a/ a:6 "});
}

TEST_F(ObjectTableTest, MixesNoEventsOfTwoTemplates) {
  append({"a:1"});
  rules_ = rules_of("a/");
  append({"b:2"});
  EXPECT_EQ(take_sealed(), Texts{"a/ a:1 "});
}

TEST_F(ObjectTableTest, SealsEarlySoThatAQuietPartitionCannotFillTheBuffer) {
  rules_.options.buffer = 64 * kKiB;
  rules_.options.roll_count = 10;
  append({"quiet:1"});
  for (int round = 0; round < 1000; ++round) {
    append(Texts(10, "busy:1"));
    const ObjectTable::Summary summary = table_.take_summary(rules_);
    ASSERT_FALSE(summary.is_full);
    for (const auto& [object, uploaded] : summary.sealed)
      table_.note_uploaded({{object->stem, object->end_event()}}, rules_);
  }
  EXPECT_FALSE(file_exists(folder_));
}

TEST_F(ObjectTableTest, BoundsItsOpenObjects) {
  Texts bodies(ObjectTable::kMaxObjects);
  for (size_t i = 0; i < bodies.size(); ++i) bodies[i] = fmt::format("{}:", i);
  append(bodies);
  const ObjectTable::Summary summary = table_.take_summary(rules_);
  EXPECT_EQ(summary.sealed.size(), ObjectTable::kMaxObjects / 2);
  EXPECT_TRUE(summary.is_full);
}

TEST_F(ObjectTableTest, KeepsNamesAndProgressAcrossARestart) {
  append({"a:1", "a:2", "a:3", "b:4", "c:5"});
  table_.seal_all();
  take_sealed();
  table_.note_uploaded({{sealed_[0].object->stem, 2}, {sealed_[1].object->stem, 1}}, rules_);
  std::set<std::string> stems;
  EXPECT_EQ(recover(folder_, &stems), (Lines{"a:3", "c:5"}));
  EXPECT_EQ(stems, (std::set{sealed_[0].object->stem, sealed_[2].object->stem}));
  EXPECT_EQ(table_.take_summary(rules_).staged.events, 2);
}

TEST_F(ObjectTableTest, OnAFullDiskStagesNothingAndFreesWhatItCan) {
  append({"a:1"});
  disk_->space = 20;
  EXPECT_THROW(append({"a:2", "b:3"}), Error);
  EXPECT_EQ(take_sealed(), Texts{"a/ a:1 "});
  EXPECT_EQ(recover(folder_), Lines{"a:1"});
  table_.note_uploaded({{sealed_[0].object->stem, 1}}, rules_);
  EXPECT_FALSE(file_exists(folder_));
  append({"a:2"});
  EXPECT_EQ(recover(folder_), Lines{"a:2"});
}

TEST_F(ObjectTableTest, DamageCostsOnlyItsOwnChunk) {
  for (const char* body : {"a:first", "a:second", "a:third"}) append({body});
  table_.seal_all();
  take_sealed();
  const std::string path = segment_path(folder_, 0);
  overwrite(path, replace_all(content_of(path), "second", "sicond"));
  const EncodedPiece encoded = encode(sealed_[0], folder_);
  EXPECT_EQ(*encoded.body.bytes, "a:first\na:third\n");
  EXPECT_EQ(encoded.damaged, 1);
  EXPECT_EQ(recover(folder_), (Lines{"a:first", "a:third"}));
}

TEST_F(ObjectTableTest, LosesNothingAtAnyPowerLossOrDiskFailure) {
  std::mt19937 random(18);
  rules_.options.buffer = 8 * kKiB;
  rules_.options.roll_count = 7;
  Lines owed;  // acknowledged, and not uploaded
  int number = 0;
  for (int round = 0; round < 150; ++round) {
    disk_->first_failure = disk_->steps + 1 + static_cast<int>(random() % 12);
    disk_->last_failure = disk_->first_failure + static_cast<int>(random() % 2);
    Texts bodies(1 + random() % 8);
    for (std::string& body : bodies) body = fmt::format("{}:{}", random() % 3, number++);
    try {
      append(bodies);
      owed.insert(bodies.begin(), bodies.end());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), EIO);
    }
    for (const auto& sealed : table_.take_summary(rules_).sealed) {
      for (const std::string& line : split(*encode(sealed, folder_).body.bytes, '\n'))
        EXPECT_TRUE(line.empty() || owed.erase(line) == 1) << line;
      try {
        table_.note_uploaded({{sealed.object->stem, sealed.object->end_event()}}, rules_);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), EIO);
      }
    }
    EXPECT_EQ(table_.take_summary(rules_).staged.events, owed.size());
    const Scratch after;
    FaultyDisk::restore(disk_->after(static_cast<FaultyDisk::Crash>(round % 4)), folder_, after.path());
    ASSERT_TRUE(std::ranges::includes(recover(after.path()), owed)) << round;
  }
}

}  // namespace
}  // namespace rollway::sinks::objects

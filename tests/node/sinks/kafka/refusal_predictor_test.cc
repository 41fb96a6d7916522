#include "node/sinks/kafka/refusal_predictor.h"

#include <gtest/gtest.h>

#include <deque>

namespace rollway::sinks::kafka {
namespace {

constexpr int64_t kWall = 1'700'000'000'000;
constexpr int64_t kHour = 3'600'000;
constexpr const char* kNoKey = nullptr;

class Predictor : public testing::Test {
 protected:
  Record* record(int64_t timestamp, const char* key = "k") {
    extras.push_back({key == nullptr ? std::string_view() : key, -1, timestamp});
    return &records.emplace_back(Record{.extras = &extras.back()});
  }
  void accept(const std::vector<Record*>& some) { predictor.note_accepted(some, kWall); }
  void refuse(const std::vector<Record*>& some, Verdict verdict = Verdict::kBadTimestamp) {
    predictor.note_refused(some, verdict, at, kWall);
  }
  bool refuses(const Record* one) { return predictor.refresh(at) && predictor.predict(*one, at); }

  std::deque<Extras> extras;
  std::deque<Record> records;
  RefusalPredictor predictor;
  Instant at = now();
};

TEST_F(Predictor, RefusesOnlyTimestampsAtLeastAsBadAsRefusedOnes) {
  accept({record(kWall)});
  refuse({record(kWall + 3 * kHour), record(kWall + 2 * kHour), record(kWall - 5 * kHour)});
  EXPECT_TRUE(refuses(record(kWall + 2 * kHour)));
  EXPECT_FALSE(refuses(record(kWall + 2 * kHour - 1)));
  EXPECT_TRUE(refuses(record(kWall - 5 * kHour)));
  EXPECT_FALSE(refuses(record(kWall - 5 * kHour + 1)));
  EXPECT_FALSE(refuses(record(0)));
}

TEST_F(Predictor, LearnsNothingFromAClockThatIsAhead) {
  accept({record(kWall - 3 * kHour)});
  refuse({record(kWall - 1)});
  EXPECT_FALSE(refuses(record(kWall - 3 * kHour)));
}

TEST_F(Predictor, DoesNotBlameTheTimestampOfARecordThatMayNeedAKey) {
  accept({record(kWall)});
  refuse({record(kWall - 10, kNoKey), record(kWall + 2 * kHour)});
  EXPECT_FALSE(refuses(record(kWall - 20)));
}

TEST_F(Predictor, RequiresAKeyOnlyIfNoRecordWithoutOneWasAccepted) {
  accept({record(0)});
  refuse({record(0, kNoKey)}, Verdict::kInvalid);
  EXPECT_FALSE(refuses(record(0, kNoKey)));
  const std::vector keyless{record(0, kNoKey), record(0, kNoKey), record(0, kNoKey)};
  refuse(keyless, Verdict::kInvalid);
  EXPECT_TRUE(refuses(record(0, kNoKey)));
  EXPECT_FALSE(refuses(record(0)));

  at += 1s;
  accept({record(0, kNoKey), record(0)});
  refuse(keyless, Verdict::kInvalid);
  EXPECT_FALSE(refuses(record(0, kNoKey)));
}

TEST_F(Predictor, AsksTheBrokerAgainAfterASecondOrAPause) {
  const Record* const bad = record(kWall + 2 * kHour);
  accept({record(kWall)});
  refuse({record(kWall + 2 * kHour)});
  for (int step = 1; step <= 10; ++step) {
    at += 100ms;
    EXPECT_EQ(refuses(bad), step < 10) << step;
  }
  refuse({record(kWall + 2 * kHour)});
  at += 200ms;
  EXPECT_FALSE(refuses(bad));
}

}  // namespace
}  // namespace rollway::sinks::kafka

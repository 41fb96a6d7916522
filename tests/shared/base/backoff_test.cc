#include "shared/base/backoff.h"

#include <gtest/gtest.h>

namespace rollway {
namespace {

TEST(Backoff, DoublesUpToItsMaximumAndStartsAgainAfterASuccess) {
  Backoff backoff(100ms, 500ms);
  for (int round = 0; round < 2; ++round) {
    for (const Millis limit : {100ms, 200ms, 400ms, 500ms, 500ms}) {
      const Millis delay = backoff.next();
      EXPECT_LE(delay, limit);
      EXPECT_GE(delay, limit * 3 / 4);
    }
    backoff.reset();
  }
}

TEST(Backoff, SpreadsItsDelays) {
  Backoff backoff(1h, 1h);
  EXPECT_GT((std::set{backoff.next(), backoff.next(), backoff.next(), backoff.next()}).size(), 1U);
}

}  // namespace
}  // namespace rollway

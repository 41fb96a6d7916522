#include "node/protocols/aws/credential_cache.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace rollway::protocols::aws {
namespace {

// Leaves each fetch for the test to answer.
struct ManualFetcher : CredentialFetcher {
  explicit ManualFetcher(std::vector<Done>& fetches) : fetches(fetches) {}
  void fetch(Done done) override { fetches.push_back(std::move(done)); }

  std::vector<Done>& fetches;
};

class CredentialCacheTest : public testing::Test {
 protected:
  void get() {
    cache_->get([this](const Credentials& credentials, const std::optional<Error>& failure) {
      answers_.push_back(failure ? failure->what() : credentials.access_key_id);
    });
  }
  void grant(const std::string& id, Millis lifetime = 1h) {
    fetches_.back()({id, id + "-secret", id + "-token", epoch_millis() + lifetime.count()}, std::nullopt);
  }
  void refuse() { fetches_.back()({}, Error("down")); }
  bool wait_for_fetch(size_t number) {
    return loop_.run_until([&] { return fetches_.size() == number; }, 60s);
  }

  using Answers = std::vector<std::string>;
  Loop loop_;
  std::vector<CredentialFetcher::Done> fetches_;
  Answers answers_;
  std::shared_ptr<CredentialCache> cache_ =
      std::make_shared<CredentialCache>(loop_, std::make_unique<ManualFetcher>(fetches_));
};

TEST_F(CredentialCacheTest, WaitingRequestsShareOneFetch) {
  EXPECT_TRUE(fetches_.empty());
  get();
  get();
  grant("a");
  get();
  EXPECT_EQ(answers_, (Answers{"a", "a", "a"}));
  EXPECT_EQ(fetches_.size(), 1);
}

TEST_F(CredentialCacheTest, AFailureWithoutCredentialsIsReportedAndTheNextRequestTriesAgain) {
  get();
  refuse();
  get();
  grant("a");
  EXPECT_EQ(answers_, (Answers{"down", "a"}));
}

TEST_F(CredentialCacheTest, RefreshesWithoutARequest) {
  get();
  grant("a", 2s);
  ASSERT_TRUE(wait_for_fetch(2));
  grant("b");
  get();
  EXPECT_EQ(answers_, (Answers{"a", "b"}));
  for (const char* secret : {"a-secret", "a-token", "b-secret", "b-token"})
    EXPECT_EQ(std::ranges::count(cache_->secrets(), secret), 1);
}

TEST_F(CredentialCacheTest, RefusedCredentialsAreRenewedFirst) {
  get();
  grant("a");
  cache_->invalidate();
  get();
  grant("b");
  EXPECT_EQ(answers_, (Answers{"a", "b"}));
}

TEST_F(CredentialCacheTest, KeepsValidCredentialsWhileItRetriesARefresh) {
  get();
  grant("a");
  cache_->invalidate();
  get();
  refuse();
  ASSERT_TRUE(wait_for_fetch(3));
  get();
  grant("b");
  get();
  EXPECT_EQ(answers_, (Answers{"a", "a", "a", "b"}));
}

TEST_F(CredentialCacheTest, ExpiredCredentialsAreNotUsed) {
  get();
  grant("a", 1s);
  ASSERT_TRUE(wait_for_fetch(2));
  get();
  refuse();
  EXPECT_EQ(answers_, (Answers{"a", "down"}));
}

TEST(RefreshPlan, RefreshesLongBeforeExpiry) {
  const auto plan = [](std::optional<Millis> lifetime) {
    return std::pair(plan_refresh(lifetime).refresh_after, plan_refresh(lifetime).usable_for);
  };
  using Times = std::pair<Millis, Millis>;
  EXPECT_EQ(plan(1h), Times(30min, 1h - 30s));
  EXPECT_EQ(plan(6h), Times(1h, 6h - 30s));
  EXPECT_EQ(plan(10s), Times(5s, 9s));
  EXPECT_EQ(plan(100ms), Times(1s, 90ms));
  EXPECT_EQ(plan(-1h), Times(1min, 5min));
  EXPECT_EQ(plan(std::nullopt), Times(1h, 24h));
  EXPECT_EQ(plan(24h * 365 * 7000), Times(1h, 48h));
}

}  // namespace
}  // namespace rollway::protocols::aws

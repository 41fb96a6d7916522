#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/protocols/aws/credential_fetcher.h"
#include "shared/base/backoff.h"

namespace rollway::protocols::aws {

// Both count from the arrival of the credentials.
struct RefreshPlan {
  Millis refresh_after;
  Millis usable_for;
};

// `lifetime` is the time until they expire, if they do.
RefreshPlan plan_refresh(std::optional<Millis> lifetime);

// Keeps one source's temporary credentials fresh, from their first use on. It refreshes them in the
// background, and goes on using the old ones while that fails. Requests that must wait share one fetch.
//
// It belongs to the loop, and must be held by a std::shared_ptr.
class CredentialCache : public std::enable_shared_from_this<CredentialCache> {
 public:
  CredentialCache(Loop& loop, std::unique_ptr<CredentialFetcher> fetcher);

  // Calls `done` once, perhaps from inside this call, and never after destruction.
  void get(CredentialFetcher::Done done);
  // A server has refused the credentials, so the next get() asks for new ones first.
  void invalidate() { is_refused_ = true; }
  // Those of the current credentials and of the previous ones, which a request in flight may carry.
  std::vector<std::string> secrets() const;

 private:
  bool is_usable() const { return now() < usable_until_; }
  void refresh();
  void on_fetched(const Credentials& credentials, const std::optional<Error>& failure);

  const std::unique_ptr<CredentialFetcher> fetcher_;
  Credentials current_;
  Credentials previous_;
  Instant usable_until_;
  bool is_refused_ = false;
  bool is_fetching_ = false;
  std::vector<CredentialFetcher::Done> waiting_;
  Backoff backoff_{500ms, 1min};
  Timer refresh_timer_;
};

// The values that no message may show.
std::vector<std::string> secrets_of(const Credentials& credentials);

}  // namespace rollway::protocols::aws

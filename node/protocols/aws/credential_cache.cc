#include "node/protocols/aws/credential_cache.h"

#include <algorithm>

#include "shared/log/log.h"

namespace rollway::protocols::aws {
namespace {

// So that a change of the machine's role takes effect.
constexpr Millis kMaxRefreshInterval = 1h;
constexpr Millis kMinRefreshInterval = 1s;
// A request must reach the server before its credentials expire.
constexpr Millis kMaxExpiryMargin = 30s;

}  // namespace

RefreshPlan plan_refresh(std::optional<Millis> lifetime) {
  if (!lifetime) return {kMaxRefreshInterval, 24h};
  // During an outage of its own, AWS hands out expired credentials and goes on accepting them. Or the node's
  // clock is wrong. In both cases the server is the one to judge.
  if (*lifetime <= 0ms) return {1min, 5min};
  return {std::clamp(*lifetime / 2, kMinRefreshInterval, kMaxRefreshInterval),
          std::min<Millis>(*lifetime - std::min(*lifetime / 10, kMaxExpiryMargin), 48h)};
}

CredentialCache::CredentialCache(Loop& loop, std::unique_ptr<CredentialFetcher> fetcher)
    : fetcher_(std::move(fetcher)), refresh_timer_(loop) {}

void CredentialCache::get(CredentialFetcher::Done done) {
  if (is_usable() && !is_refused_) return done(current_, std::nullopt);
  waiting_.push_back(std::move(done));
  refresh();
}

std::vector<std::string> CredentialCache::secrets() const {
  std::vector<std::string> secrets = secrets_of(current_);
  std::ranges::move(secrets_of(previous_), std::back_inserter(secrets));
  return secrets;
}

void CredentialCache::refresh() {
  if (std::exchange(is_fetching_, true)) return;
  refresh_timer_.cancel();
  fetcher_->fetch([this](const Credentials& credentials, const std::optional<Error>& failure) {
    on_fetched(credentials, failure);
  });
}

void CredentialCache::on_fetched(const Credentials& credentials, const std::optional<Error>& failure) {
  // A waiting request that fails may release the last other reference.
  const auto self = shared_from_this();
  const bool was_refused = std::exchange(is_refused_, false);
  is_fetching_ = false;
  if (!failure) {
    if (credentials.session_token != current_.session_token) previous_ = current_;
    current_ = credentials;
    const RefreshPlan plan = plan_refresh(
        current_.expires_at ? std::optional(Millis(*current_.expires_at - epoch_millis())) : std::nullopt);
    usable_until_ = now() + plan.usable_for;
    backoff_.reset();
    refresh_timer_.start(plan.refresh_after, [this] { refresh(); });
  } else if (is_usable()) {
    log::warning("{}; the previous credentials stay in use{}", failure->what(),
                 was_refused ? ", although a server has refused them" : " until they expire");
    refresh_timer_.start(backoff_.next(), [this] { refresh(); });
  }
  const bool has_failed = failure && !is_usable();
  for (const CredentialFetcher::Done& done : std::exchange(waiting_, {}))
    done(current_, has_failed ? failure : std::nullopt);
}

std::vector<std::string> secrets_of(const Credentials& credentials) {
  return {credentials.secret_access_key, credentials.session_token.value_or("")};
}

}  // namespace rollway::protocols::aws

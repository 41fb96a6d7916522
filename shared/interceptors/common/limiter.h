#pragma once

#include "shared/interceptors/common/event_key.h"
#include "shared/interceptors/common/key_windows.h"

namespace rollway::interceptors {

// A step that filters the events of a key beyond a limit.
class Limiter : public Interceptor {
 public:
  Limiter(const std::vector<FieldRef>& key, KeyWindows::Rules rules, const BuildContext& build)
      : key_(key),
        rules_(std::move(rules)),
        windows_(build.host_info.states->get<KeyWindows>(build.state_key(key_.identity()))) {
    traits_ = {.is_filter = true, .makes_events = rules_.report != nullptr, .is_serial = true};
  }

  Result apply(Event& event, Context& context) const override {
    const std::optional<KeyWindows::Claim> claim =
        context.uses_state ? claim_of(event, context.batch) : std::nullopt;
    return !claim || windows_->admit(*claim, event, rules_, context) ? Result::kPass : Result::kFilter;
  }

  void expire(Context& context, bool reports_all) const override {
    windows_->expire(rules_, context, reports_all);
  }
  std::optional<Instant> next_expiry() const override { return windows_->next_expiry(rules_.period); }
  const void* state() const override { return windows_.get(); }

 protected:
  // Nullopt lets the event pass.
  virtual std::optional<KeyWindows::Claim> claim_of(const Event& event, const Batch& batch) const = 0;

  std::optional<IdBits> hash_key(const Event& event) const {
    const std::optional<uint64_t> first = key_.hash(event, windows_->seeds[0]);
    return first ? std::optional(IdBits{*first, *key_.hash(event, windows_->seeds[1])}) : std::nullopt;
  }

  const EventKey key_;
  const KeyWindows::Rules rules_;

 private:
  const std::shared_ptr<KeyWindows> windows_;
};

}  // namespace rollway::interceptors

#include "shared/processing/selector.h"

#include <algorithm>

#include "shared/processing/debug_lines.h"
#include "shared/processing/multiplexing.h"
#include "shared/processing/replicating.h"

namespace rollway::processing {

void declare_selectors(topology::Catalog& catalog) {
  constexpr auto kKind = topology::ComponentKind::kSelector;
  catalog.add(topology::declare<ReplicatingOptions>(kKind, "Gives every event to each channel."));
  catalog.add(
      topology::declare<MultiplexingOptions>(kKind, "Picks each event's channels by the value of a field."));
}

Selector::Selector(const Json& normalised) {
  if (const auto options = topology::read_options_if<ReplicatingOptions>(normalised)) {
    for (const std::string& name : options->channels)
      add({name}, std::ranges::count(options->optional, name) == 0, default_);
    add(options->optional, false, default_);
    return;
  }
  const auto options = topology::read_options<MultiplexingOptions>(normalised);
  field_.emplace(options.field);
  for (const auto& [value, names] : options.mapping) add(names, true, mapped_[value]);
  has_default_ = options.fallback.has_value();
  if (has_default_) add(*options.fallback, true, default_);
  for (const auto& [value, names] : options.optional)
    add(names, false, mapped_.try_emplace(value, default_).first->second);
}

void Selector::add(const std::vector<std::string>& names, bool required, Targets& targets) {
  for (const std::string& name : names) {
    const size_t channel =
        std::ranges::find(channels_, name, &Processor::Destination::channel) - channels_.begin();
    if (channel == channels_.size()) channels_.push_back({name, false});
    if (std::ranges::count(targets, channel, &Target::channel) > 0) continue;
    targets.push_back({channel, required});
    if (required) channels_[channel].is_required = true;
  }
}

const Selector::Targets& Selector::targets_of(const Event& event) const {
  // Of several values, the first that is mapped decides.
  auto found = mapped_.end();
  field_->any_of(event, [&](const Value& value) {
    if (value.is_scalar()) found = mapped_.find(value.text());
    return found != mapped_.end();
  });
  return found != mapped_.end() ? found->second : default_;
}

void Selector::route(const BatchPtr& batch, Processor::Outcome& outcome,
                     const interceptors::Observer& /*observer*/) const {
  if (batch->events.empty()) return;
  if (field_) return split(batch, outcome);
  for (const Target& target : default_) outcome.routes.push_back({target.channel, target.required, batch});
}

void Selector::split(const BatchPtr& batch, Processor::Outcome& outcome) const {
  struct Share {
    size_t count = 0;
    bool required = false;
    std::vector<Event> events;
  };
  const size_t total = batch->events.size();
  std::vector<Share> shares(channels_.size());
  std::vector<const Targets*> choices(total);
  DebugEstimate debug_lines;
  for (size_t i = 0; i < total; ++i) {
    choices[i] = &targets_of(batch->events[i]);
    if (choices[i] == &default_ && !has_default_) {
      ++outcome.unrouted;
    } else if (choices[i]->empty()) {
      ++outcome.filtered;
      debug_lines.add(batch->events[i]);
    }
    for (const Target& target : *choices[i]) {
      ++shares[target.channel].count;
      if (target.required) shares[target.channel].required = true;
    }
  }
  outcome.filtered_debug += debug_lines.count();
  for (size_t i = 0; i < total; ++i) {
    for (const Target& target : *choices[i]) {
      Share& share = shares[target.channel];
      if (share.count == total) continue;
      if (share.events.empty()) share.events.reserve(share.count);
      share.events.push_back(batch->events[i]);
    }
  }
  for (size_t channel = 0; channel < shares.size(); ++channel) {
    Share& share = shares[channel];
    if (share.count == 0) continue;
    outcome.routes.push_back({channel, share.required,
                              share.count == total ? batch : Batch::part_of(batch, std::move(share.events))});
  }
}

}  // namespace rollway::processing

#include "shared/processing/selector.h"

#include <algorithm>

#include "shared/processing/debug_lines.h"
#include "shared/processing/multiplexing.h"
#include "shared/processing/replicating.h"
#include "shared/processing/route.h"

namespace rollway::processing {

void declare_selectors(topology::Catalog& catalog) {
  constexpr auto kKind = topology::ComponentKind::kSelector;
  catalog.add(topology::declare<ReplicatingOptions>(kKind, "Gives every event to each channel."));
  catalog.add(
      topology::declare<MultiplexingOptions>(kKind, "Picks each event's channels by the value of a field."));
  catalog.add(topology::declare<RouteOptions>(
      kKind, "Picks each event's channels by the first condition that holds."));
}

Selector::Selector(const Json& normalised) {
  if (const auto options = topology::read_options_if<ReplicatingOptions>(normalised)) {
    for (const std::string& name : options->channels)
      add({name}, std::ranges::count(options->optional, name) == 0, default_);
    add(options->optional, false, default_);
    return;
  }
  if (const auto options = topology::read_options_if<RouteOptions>(normalised)) {
    for (const RouteCaseOptions& given : options->routes) {
      const std::string path = fmt::format("selector.routes[{}]", routes_.size());
      Route& route =
          *routes_.emplace_back(in_option(path, [&] { return std::make_unique<Route>(given.when); }));
      route.stats.path = path;
      route.stats.type = RouteOptions::kType;
      if (given.channels) add(*given.channels, true, route.targets);
      add(given.optional, false, route.targets);
    }
    has_default_ = options->fallback.has_value();
    if (has_default_) add(*options->fallback, true, default_);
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

bool Selector::is_light() const {
  return std::ranges::all_of(routes_, [](const auto& route) { return route->when.is_light(); });
}

void Selector::report(status::Source& status) const {
  for (const auto& route : routes_) {
    if (const auto step = route->stats.report()) status.interceptors.push_back(*step);
  }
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

// A route whose condition fails is passed over. If the event is then left without a channel, it takes that
// route after all, so that a failure never loses it.
const Selector::Targets& Selector::first_route(const Event& event, interceptors::Context& context) const {
  using enum interceptors::Condition::Truth;
  const Targets* chosen = &default_;
  const Targets* failed = nullptr;
  context.renew_limits();
  for (size_t i = 0; i < routes_.size(); ++i) {
    const Route& route = *routes_[i];
    const interceptors::Condition::Truth truth = route.when.test(event, context);
    if (truth == kUnknown) {
      interceptors::Context::StepState& state = context.steps[i];
      ++state.results[static_cast<size_t>(context.condition_failure)];
      state.reason = context.reason;
      if (context.condition_failure == interceptors::Result::kLimit) state.pattern = context.pattern;
      if (failed == nullptr && !route.targets.empty()) failed = &route.targets;
    }
    if (context.observer) {
      context.observer({route.stats.path, route.stats.type,
                        truth == kTrue    ? "taken"
                        : truth == kFalse ? "skipped"
                                          : "failed",
                        truth == kUnknown ? context.reason : "", event, event,
                        std::exchange(context.shown, {})});
    }
    if (truth != kTrue) continue;
    chosen = &route.targets;
    break;
  }
  return chosen->empty() && failed != nullptr ? *failed : *chosen;
}

void Selector::route(const BatchPtr& batch, Processor::Outcome& outcome,
                     const interceptors::Observer& observer) const {
  if (batch->events.empty()) return;
  if (!field_ && routes_.empty()) {
    for (const Target& target : default_) outcome.routes.push_back({target.channel, target.required, batch});
    return;
  }
  std::vector<const Targets*> choices(batch->events.size());
  if (field_) {
    for (size_t i = 0; i < choices.size(); ++i) choices[i] = &targets_of(batch->events[i]);
  } else {
    Arena arena;
    GrowthLimit growth;
    interceptors::Context context(*batch, arena, growth, routes_.size(), observer);
    for (size_t i = 0; i < choices.size(); ++i) choices[i] = &first_route(batch->events[i], context);
    for (size_t i = 0; i < routes_.size(); ++i) routes_[i]->stats.add(context.steps[i]);
  }
  split(batch, choices, outcome);
}

void Selector::split(const BatchPtr& batch, const std::vector<const Targets*>& choices,
                     Processor::Outcome& outcome) const {
  struct Share {
    size_t count = 0;
    bool required = false;
    std::vector<Event> events;
  };
  const size_t total = batch->events.size();
  std::vector<Share> shares(channels_.size());
  DebugEstimate debug_lines;
  for (size_t i = 0; i < total; ++i) {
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

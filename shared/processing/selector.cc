#include "shared/processing/selector.h"

#include <algorithm>

#include "shared/topology/catalog.h"

namespace rollway::processing {
namespace {

void check_multiplexing(const Json& options, const topology::Findings& findings) {
  if (options.has("default")) return;
  findings.warning("",
                   R"(events with an unmapped value go nowhere; add "default": [...], or [] to mean that)");
}

}  // namespace

void declare_selectors(topology::Catalog& catalog) {
  const auto channels = topology::Type::list(topology::Type::channel_name());
  catalog.add(
      {topology::ComponentKind::kSelector,
       "replicating",
       "Gives every event to each channel.",
       {
           required("channels", channels, "The source waits for these, unless they are also optional."),
           {"optional", channels, Json::list(),
            "These never hold the source back: while one is full, it misses events, and counts them."},
       }});
  catalog.add({topology::ComponentKind::kSelector,
               "multiplexing",
               "Picks each event's channels by the value of a field.",
               {
                   required("field", topology::Type::field(),
                            "The field whose value decides. It must match exactly."),
                   {"mapping", topology::Type::map(channels), Json::object(), "The channels for each value."},
                   {"default", channels, "The channels for events with any other value, or none."},
                   {"optional", topology::Type::map(channels), Json::object(),
                    "Further channels for each value, which never hold the source back."},
               },
               check_multiplexing});
}

Selector::Selector(const Json& options) {
  if (options["type"].text() == "replicating") {
    const std::vector<std::string> optional = options["optional"].texts();
    for (const Json& name : options["channels"].items()) {
      const bool required = std::find(optional.begin(), optional.end(), name.text()) == optional.end();
      add(std::vector{name.text()}, required, default_);
    }
    add(options["optional"], false, default_);
    return;
  }
  field_.emplace(options["field"].text());
  for (const JsonMember& entry : options["mapping"].members()) add(entry.value, true, mapped_[entry.key]);
  add(options["default"], true, default_);
  has_default_ = options.has("default");
  for (const JsonMember& entry : options["optional"].members()) {
    add(entry.value, false, mapped_.try_emplace(entry.key, default_).first->second);
  }
}

void Selector::add(const Json& names, bool required, Targets& targets) {
  for (const Json& name : names.items()) {
    size_t channel = 0;
    while (channel < channels_.size() && channels_[channel].channel != name.text()) ++channel;
    if (channel == channels_.size()) channels_.push_back({name.text(), false});
    const auto is_same = [channel](const Target& target) { return target.channel == channel; };
    if (std::any_of(targets.begin(), targets.end(), is_same)) continue;
    targets.push_back({channel, required});
    if (required) channels_[channel].paces = true;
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

void Selector::route(const BatchPtr& batch, Processor::Outcome& outcome) const {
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
  for (size_t i = 0; i < total; ++i) {
    choices[i] = &targets_of(batch->events[i]);
    if (choices[i]->empty())
      ++(choices[i] == &default_ && !has_default_ ? outcome.unrouted : outcome.filtered);
    for (const Target& target : *choices[i]) {
      ++shares[target.channel].count;
      if (target.required) shares[target.channel].required = true;
    }
  }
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

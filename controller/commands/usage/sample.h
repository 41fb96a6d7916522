#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "controller/model/samples/sample_source.h"
#include "shared/catalog/sink_format.h"

namespace rollway::commands {

// The events that `usage` measures, and what they go through.
struct UsageSample {
  using Take = std::function<void(const BatchPtr&)>;

  std::string subject;  // "sources.app on app.log"
  model::SampleArguments arguments;
  // For a tap after the steps, a source without steps that feeds the tapped channel.
  model::SampleSource source;
  bool is_after_steps = false;
  // One for each channel, since the sinks of a channel share its events.
  std::vector<catalog::SinkFormat> sinks;
  std::vector<std::string> sink_fields;  // that the options of any sink name

  // Gives the same events each time. An event's offset is its number, from 0.
  std::function<void(const Take&)> replay;
  // For a tap: how many events each stands for, by its number, and how long it watched.
  std::vector<double> weights;
  std::optional<double> seconds;
  std::vector<std::string> notes;

  double weight_of(const Event& event) const {
    return event.offset < weights.size() ? weights[event.offset] : 1;
  }

  // Keeps the first sink of each channel.
  void set_sinks(const std::vector<catalog::SinkFormat>& all) {
    for (const catalog::SinkFormat& sink : all) {
      sink_fields.insert(sink_fields.end(), sink.reads.begin(), sink.reads.end());
      if (std::ranges::count(sinks, sink.channel, &catalog::SinkFormat::channel) == 0) sinks.push_back(sink);
    }
  }
};

}  // namespace rollway::commands

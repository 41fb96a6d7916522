#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "controller/model/nodes/node_watcher.h"

namespace rollway::model {

// What goes through a topology on a node, or the sum of several. Rates are events a second.
struct Load {
  bool has_rates = false;  // not until a node has reported twice
  double in = 0;
  double out = 0;
  double filtered = 0;
  double dead_lettered = 0;
  double dropped = 0;
  int64_t queued = 0;  // events
  int64_t lag = 0;     // bytes of files that are not read yet

  Load& operator+=(const Load& other);
  // Without the rates while it has none.
  Json to_json() const;
};

// Turns the counters of successive statuses into rates over the last few seconds, or over the time between
// two statuses if that is longer. It goes by each node's own clock, and forgets a node that restarts.
class Meter {
 public:
  void update(const Nodes& nodes);

  // Of a point: "sources.NAME", "sinks.NAME", or a counter of the topology such as "in".
  std::optional<double> rate(const std::string& node, const std::string& topology,
                             const std::string& point) const;
  // The bytes a second that a sink sends to one of its hosts.
  std::optional<double> byte_rate(const std::string& node, const std::string& topology,
                                  const std::string& sink, const std::string& host) const;

  // A node that is not serving has no rates.
  Load load(const NodeReport& node, const std::string& topology) const;
  Load load(const NodeReport& node) const;

 private:
  struct Sample {
    int64_t at;
    std::map<std::string, int64_t> counters;  // by "topology/point"
  };
  struct Series {
    std::optional<std::string> session;
    std::deque<Sample> samples;
  };

  std::map<std::string, Series> series_;
};

// To two decimals, for JSON.
double rounded(double rate);

}  // namespace rollway::model

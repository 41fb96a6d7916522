#pragma once

#include "shared/topology/options.h"

namespace rollway::catalog {

// What every sink group takes.
struct SinkGroupOptions : topology::Options {
  std::vector<std::string> sinks =
      required("sinks", Type::list(Type::sink_name()), "The members: all the sinks of one channel.");
  Millis max_penalty = option("max_penalty", Type::duration(1ms), "30s",
                              "A failed member is not used for a second, and twice as long after each "
                              "further failure, up to this.");
  Millis timeout = option("timeout", Type::duration(100ms), "30s",
                          "A member that acknowledges nothing for this long has failed, and its batches go "
                          "to another. It doubles while no member delivers.");
};

struct FailoverOptions : topology::Options {
  static constexpr std::string_view kType = "failover";

  topology::Entries<int64_t> priority =
      option("priority", Type::map(Type::integer(-1'000'000, 1'000'000)), Json::object(),
             "The highest goes first. Sinks without one follow, in the order of `sinks`.");
  int64_t failures = option("failures", Type::integer(1, 1000), 1,
                            "After this many failures in a row, a sink is not used for a while.");
};

struct LoadBalanceOptions : topology::Options {
  static constexpr std::string_view kType = "load_balance";

  enum class Selector { kRoundRobin, kRandom };

  Selector selector = option("selector", Type::choice<Selector>({"round_robin", "random"}), "round_robin",
                             "How the next sink is picked.");
  bool backoff = option(
      "backoff", Type::flag(), true,
      "Whether a failed sink is left unused for a while. Otherwise it is used again as soon as it is ready.");
};

}  // namespace rollway::catalog

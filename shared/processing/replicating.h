#pragma once

#include <string>
#include <vector>

#include "shared/topology/options.h"

namespace rollway::processing {

struct ReplicatingOptions : topology::Options {
  static constexpr std::string_view kType = "replicating";

  std::vector<std::string> channels = required("channels", Type::list(Type::channel_name()),
                                               "The source waits for these, unless they are also optional.");
  std::vector<std::string> optional =
      option("optional", Type::list(Type::channel_name()), Json::list(),
             "These never cause backpressure: while one is full, it misses events, and counts them.");
};

}  // namespace rollway::processing

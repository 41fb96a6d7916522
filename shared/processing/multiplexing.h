#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/topology/options.h"

namespace rollway::processing {

struct MultiplexingOptions : topology::Options {
  static constexpr std::string_view kType = "multiplexing";
  using Channels = std::vector<std::string>;

  std::string field =
      required("field", Type::field(), "The field whose value decides. It must match exactly.");
  topology::Entries<Channels> mapping = option("mapping", Type::map(Type::list(Type::channel_name())),
                                               Json::object(), "The channels for each value.");
  std::optional<Channels> fallback = option("default", Type::list(Type::channel_name()),
                                            "The channels for events with any other value, or none.");
  topology::Entries<Channels> optional =
      option("optional", Type::map(Type::list(Type::channel_name())), Json::object(),
             "Further channels for each value, which never cause backpressure.");

  void check(const topology::Findings& findings) const {
    if (fallback) return;
    findings.warning(
        "", R"(events with an unmapped value are dropped; add "default": [...], or [] to mean that)");
  }
};

}  // namespace rollway::processing

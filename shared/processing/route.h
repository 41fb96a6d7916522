#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/interceptors/common/condition.h"
#include "shared/topology/options.h"

namespace rollway::processing {

struct RouteCaseOptions : topology::Options {
  using Channels = std::vector<std::string>;

  Json when = required("when", interceptors::condition_type(), "The events that take this route.");
  // Not `required`, which would refuse [].
  std::optional<Channels> channels = option("channels", Type::list(Type::channel_name()),
                                            "Where they go. It must be given, and `[]` filters them out.");
  Channels optional = option("optional", Type::list(Type::channel_name()), Json::list(),
                             "Further channels, which never cause backpressure.");
};

struct RouteOptions : topology::Options {
  static constexpr std::string_view kType = "route";

  std::vector<RouteCaseOptions> routes =
      required("routes", Type::list(Type::object<RouteCaseOptions>("route")),
               "The first whose `when` holds gets the event.");
  std::optional<RouteCaseOptions::Channels> fallback =
      option("default", Type::list(Type::channel_name()), "The channels for events that take no route.");

  void check(const topology::Findings& findings) const {
    for (size_t i = 0; i < routes.size(); ++i) {
      const std::string key = fmt::format("routes[{}]", i);
      interceptors::check_condition(routes[i].when, key + ".when", findings);
      if (!routes[i].channels)
        findings.error(key, R"(add "channels": [...], or [] to filter these events out)");
    }
    if (!fallback)
      findings.warning("",
                       R"(events that take no route are dropped; add "default": [...], or [] to mean that)");
  }
};

}  // namespace rollway::processing

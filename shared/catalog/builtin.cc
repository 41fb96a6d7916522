#include "shared/catalog/builtin.h"

#include "shared/base/text.h"
#include "shared/catalog/channels/file.h"
#include "shared/catalog/channels/memory.h"
#include "shared/catalog/sink_groups.h"
#include "shared/deserializers/options.h"
#include "shared/interceptors/common/registry.h"
#include "shared/processing/selector.h"
#include "shared/topology/topology.h"

namespace rollway::catalog {

// clang-format off
#define ROLLWAY_SOURCE(type) namespace sources { topology::Declaration type(); }
#define ROLLWAY_SINK(type) namespace sinks { topology::Declaration type(); }
#include "shared/catalog/components.def"
// clang-format on

namespace {

using enum topology::ComponentKind;

void check_priorities(const Json& group, const topology::Findings& findings) {
  const std::vector<std::string> sinks = topology::read_options<SinkGroupOptions>(group).sinks;
  for (const auto& [sink, priority] : topology::read_options<FailoverOptions>(group).priority) {
    if (std::ranges::count(sinks, sink) > 0) continue;
    findings.error("priority." + sink,
                   fmt::format("{} is not in this group; {}", quote(sink), suggest(sink, sinks)));
  }
}

}  // namespace

topology::Catalog builtin_catalog() {
  topology::Catalog catalog;
  catalog.add_common(topology::declare<topology::SourceWiring>(kSource));
  catalog.add_common(topology::declare<topology::SinkWiring>(kSink));
#define ROLLWAY_SOURCE(type) catalog.add(sources::type());
#define ROLLWAY_SINK(type) catalog.add(sinks::type());
#include "shared/catalog/components.def"  // NOLINT(readability-duplicate-include)

  deserializers::declare_deserializers(catalog);
  interceptors::declare_interceptors(catalog);
  processing::declare_selectors(catalog);

  catalog.add(topology::declare<channels::MemoryOptions>(
      kChannel, "Holds events in memory. Their source is acknowledged only when a sink has delivered them."));
  catalog.add(topology::declare<channels::FileOptions>(
      kChannel, "Holds events in the data folder. Their source is acknowledged as soon as they are synced."));

  catalog.add_common(topology::declare<SinkGroupOptions>(kSinkGroup));
  topology::Declaration failover = topology::declare<FailoverOptions>(
      kSinkGroup,
      "Sends everything to the best sink that works, and returns to a better one when it has recovered.");
  failover.check = check_priorities;
  catalog.add(std::move(failover));
  catalog.add(topology::declare<LoadBalanceOptions>(
      kSinkGroup, "Spreads batches over all the sinks that work, in parallel."));
  return catalog;
}

}  // namespace rollway::catalog

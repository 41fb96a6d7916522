#include "shared/catalog/builtin.h"

#include <catalog_declarations.h>  // generated: it includes every header of sources/ and sinks/

#include "shared/base/text.h"
#include "shared/catalog/channels/file.h"
#include "shared/catalog/channels/memory.h"
#include "shared/catalog/sink_groups.h"
#include "shared/deserializers/options.h"
#include "shared/interceptors/common/registry.h"
#include "shared/processing/selector.h"
#include "shared/topology/topology.h"

namespace rollway::catalog {

namespace {

using topology::declare;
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
  catalog.add_common(declare<topology::SourceWiring>(kSource));
  catalog.add_common(declare<topology::SinkWiring>(kSink));
#define ROLLWAY_SOURCE(type, options) \
  catalog.add(declare<sources::options>(kSource, sources::options::kHelp));
#define ROLLWAY_SINK(type, options) catalog.add(declare<sinks::options>(kSink, sinks::options::kHelp));
#include "shared/catalog/components.def"

  deserializers::declare_deserializers(catalog);
  interceptors::declare_interceptors(catalog);
  processing::declare_selectors(catalog);

  catalog.add(declare<channels::MemoryOptions>(
      kChannel, "Holds events in memory. Their source is acknowledged only when a sink has delivered them."));
  catalog.add(declare<channels::FileOptions>(
      kChannel, "Holds events in the data folder. Their source is acknowledged as soon as they are synced."));

  catalog.add_common(declare<SinkGroupOptions>(kSinkGroup));
  topology::Declaration failover = declare<FailoverOptions>(
      kSinkGroup,
      "Sends everything to the best sink that works, and returns to a better one when it has recovered.");
  failover.check = check_priorities;
  catalog.add(std::move(failover));
  catalog.add(
      declare<LoadBalanceOptions>(kSinkGroup, "Spreads batches over all the sinks that work, in parallel."));
  return catalog;
}

}  // namespace rollway::catalog

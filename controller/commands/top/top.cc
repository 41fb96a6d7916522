#include <algorithm>

#include "controller/commands/commands.h"
#include "controller/commands/top/frame.h"
#include "controller/commands/top/screen.h"
#include "controller/console/output.h"
#include "controller/model/plan/target_nodes.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

constexpr Millis kMinInterval = 100ms;
constexpr Millis kMaxWarmUp = 8s;

// The nodes that were asked for, and their rates.
class Sampler {
 public:
  Sampler(Call& call, fleet::Members members, std::string topology)
      : call_(call), members_(std::move(members)), topology_(std::move(topology)), watcher_(call.store()) {
    for (const std::string& id : members_.named()) model::find_node(watcher_.refresh(), id);
  }

  Frame take(const std::string& order) {
    const model::Nodes& nodes = watcher_.refresh();
    meter_.update(nodes);
    std::vector<std::string> ids;
    std::vector<std::string> live;
    for (const auto& [id, node] : nodes) {
      if (!members_.match(node.identity) ||
          (!topology_.empty() && !node.status.topologies.contains(topology_)))
        continue;
      ids.push_back(id);
      if (node.is_serving()) live.push_back(id);
    }
    if (!watcher_.observe(live) && !std::exchange(has_warned_, true)) {
      call_.warn("these credentials may only read, so nodes report every 30 seconds");
    }
    return Frame::take(nodes, meter_, ids, topology_, order);
  }

 private:
  Call& call_;
  const fleet::Members members_;
  const std::string topology_;
  model::NodeWatcher watcher_;
  model::Meter meter_;
  bool has_warned_ = false;
};

// A rate takes two statuses, and a script that asks for one frame should not get an empty one.
void warm_up(Sampler& sampler, const std::string& order) {
  const auto has_rates = [](const Frame::Row& row) { return row.load.has_rates; };
  const Instant start = now();
  while (!std::ranges::all_of(sampler.take(order).rows, has_rates) && since(start) < kMaxWarmUp) {
    if (!console::pause_for(250ms)) return;
  }
}

int run_top(Call& call) {
  const std::string order = call.has("sort") ? lower(call.text("sort")) : "in";
  if (std::ranges::count(Frame::orders(), order) == 0) {
    throw UsageError("--sort: {} is no column; {}", quote(order), suggest(order, Frame::orders()));
  }
  const Millis interval = call.duration("interval", 2s);
  if (interval < kMinInterval)
    throw UsageError("--interval: give at least {}", format_duration(kMinInterval));
  const int64_t count = call.number("count", 0, 1);
  fleet::Members members = model::parse_members(call);
  const std::string topology =
      call.operands.empty() ? "" : model::VersionName::parse(call.operands[0]).topology;
  if (!topology.empty()) model::require_topology(call.store(), topology);

  Sampler sampler(call, std::move(members), topology);
  Screen screen;
  console::catch_interrupts();
  if (count > 0 || call.wants_json() || !console::is_terminal()) warm_up(sampler, order);
  for (int64_t shown = 1; !console::was_interrupted(); ++shown) {
    const Frame frame = sampler.take(order);
    call.wants_json() ? call.answer(frame.to_json()) : screen.show(frame.lines(screen.height()));
    if (shown == count || console::has_reader_left() || !console::pause_for(interval)) break;
  }
  return console::kDone;
}

}  // namespace

Command top_command() {
  return {"top",
          "[NAME]",
          "Show live rates and backlogs, of all topologies or of one.",
          {{"nodes", "A,B", "Only these nodes."},
           {"selector", "K=V,K!=V", "Only the nodes with these labels."},
           {"sort", "COLUMN", "in (the default), out, queued or lag, after the nodes in trouble; or node."},
           {"interval", "TIME", "The time between frames (2s)."},
           {"count", "N", "Stop after this many frames."}},
          {"top", "top web --selector dc=east --sort lag", "top --count 1 --json"},
          run_top};
}

}  // namespace rollway::commands

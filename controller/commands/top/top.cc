#include "controller/commands/top/top.h"

#include <algorithm>

#include "controller/commands/top/frame.h"
#include "controller/commands/top/screen.h"
#include "controller/console/output.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::fleet {
namespace {

constexpr Millis kShortestInterval = 100ms;
constexpr Millis kLongestWarmUp = 8s;

// The nodes that were asked for, and their rates.
class Sampler {
 public:
  Sampler(Call& call, Members members, std::string topology)
      : call_(call), members_(std::move(members)), topology_(std::move(topology)), survey_(call.store()) {
    for (const std::string& id : members_.named()) find_node(survey_.refresh(), id);
  }

  Frame take(const std::string& order) {
    const Nodes& nodes = survey_.refresh();
    meter_.update(nodes);
    std::vector<std::string> ids;
    std::vector<std::string> live;
    for (const auto& [id, node] : nodes) {
      if (!members_.match(node.identity) || (!topology_.empty() && node.topology(topology_).is_null()))
        continue;
      ids.push_back(id);
      if (node.is_serving()) live.push_back(id);
    }
    if (!survey_.observe(live) && !std::exchange(has_warned_, true)) {
      call_.warn("these credentials may only read, so nodes report every 30 seconds");
    }
    return Frame::take(nodes, meter_, ids, topology_, order);
  }

 private:
  Call& call_;
  const Members members_;
  const std::string topology_;
  Survey survey_;
  Meter meter_;
  bool has_warned_ = false;
};

Members members_of(const Call& call) {
  try {
    return Members::parse(join(call.texts("nodes"), ","), join(call.texts("selector"), ","));
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

// A rate takes two statuses, and a script that asks for one frame should not get an empty one.
void warm_up(Sampler& sampler, const std::string& order) {
  const auto has_rates = [](const Frame::Row& row) { return row.load.has_rates; };
  const Instant start = now();
  while (!std::ranges::all_of(sampler.take(order).rows, has_rates) && since(start) < kLongestWarmUp) {
    if (!pause_for(250ms)) return;
  }
}

int run_top(Call& call) {
  const std::string order = call.has("sort") ? lower(call.text("sort")) : "in";
  if (std::ranges::count(Frame::orders(), order) == 0) {
    throw UsageError("--sort: {} is no column; {}", quote(order), suggest(order, Frame::orders()));
  }
  const Millis interval = call.duration("interval", 2s);
  if (interval < kShortestInterval)
    throw UsageError("--interval: give at least {}", format_duration(kShortestInterval));
  const int64_t count = call.number("count", 0, 1);
  Members members = members_of(call);
  const std::string topology = call.operands.empty() ? "" : VersionName::parse(call.operands[0]).topology;
  if (!topology.empty()) require_topology(call.store(), topology);

  Sampler sampler(call, std::move(members), topology);
  Screen screen;
  catch_interrupts();
  if (count > 0 || call.wants_json() || !is_terminal()) warm_up(sampler, order);
  for (int64_t shown = 1; !was_interrupted(); ++shown) {
    const Frame frame = sampler.take(order);
    call.wants_json() ? call.answer(frame.to_json()) : screen.show(frame.lines(screen.height()));
    if (shown == count || has_reader_left() || !pause_for(interval)) break;
  }
  return kDone;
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

}  // namespace rollway::fleet

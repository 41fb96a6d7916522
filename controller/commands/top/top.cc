#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "controller/commands/commands.h"
#include "controller/commands/top/frame.h"
#include "controller/console/output.h"
#include "controller/model/plan/target_nodes.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::commands {
namespace {

constexpr Millis kMinInterval = 100ms;
constexpr Millis kMaxWarmUp = 8s;

constexpr const char* kClear = "\x1b[2J";
// With wrapping off, the terminal itself cuts what is too wide.
constexpr const char* kHomeWithoutWrapping = "\x1b[H\x1b[?7l";
constexpr const char* kEndLine = "\x1b[K\n";
constexpr const char* kClearRestAndWrap = "\x1b[J\x1b[?7h";

// Shows one set of lines after another. On a terminal each replaces the last, and the last stays when the
// command ends; elsewhere they follow each other.
class Screen {
 public:
  // How many lines fit.
  size_t height() const {
    winsize size{};
    const bool is_known = is_terminal_ && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1;
    // The cursor rests on the last line.
    return is_known ? size.ws_row - 1 : SIZE_MAX;
  }

  void show(const std::vector<std::string>& lines) {
    const bool is_first = std::exchange(is_first_, false);
    if (!is_terminal_) return console::print((is_first ? "" : "\n") + join(lines, "\n") + "\n");
    std::string text = std::string(is_first ? kClear : "") + kHomeWithoutWrapping;
    for (size_t i = 0; i < lines.size() && i < height(); ++i) text += lines[i] + kEndLine;
    console::print(text + kClearRestAndWrap);
  }

 private:
  const bool is_terminal_ = console::is_terminal();
  bool is_first_ = true;
};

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
    if (!watcher_.observe(live) && !std::exchange(has_warned_, true))
      call_.warn("these credentials may only read, so nodes report every 30 seconds");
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
  if (std::ranges::count(Frame::orders(), order) == 0)
    throw UsageError("--sort: {} is not a column; {}", quote(order), suggest(order, Frame::orders()));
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

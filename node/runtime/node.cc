#include "node/runtime/node.h"

#include <algorithm>
#include <thread>

#include "shared/log/log.h"

namespace rollway {

// A source may keep every core busy, so one extra worker serves the other sources.
Node::Node(Settings given)
    : settings(std::move(given)),
      permissions(settings),
      cpu(loop, "rollway-cpu", std::clamp(std::thread::hardware_concurrency(), 1U, 8U) + 1),
      disk(loop, "rollway-disk", 2) {}

Node::~Node() {
  cpu.join();
  disk.join();
  while (!resources_.empty()) resources_.pop_back();
}

void Node::close_resources(Millis limit) {
  const auto open = std::make_shared<size_t>(resources_.size());
  for (size_t i = resources_.size(); i-- > 0;) resources_[i].second->close([open] { --*open; });
  if (!loop.run_until([open] { return *open == 0; }, limit)) {
    report_unsaved(
        Error("the node's state was not all saved within {}, so events may repeat; raise --stop-timeout",
              format_duration(limit)));
  }
}

void Node::report_unsaved(const Error& why) {
  log::error("{}", why.what());
  has_unsaved_ = true;
}

void Node::report_resources(status::Node& status) const {
  for (const auto& [type, resource] : resources_) resource->report(status);
}

}  // namespace rollway

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/runtime/node.h"

namespace rollway::sources::files {

// The node's one inotify instance.
//
// The first change after an idle period is reported at once. Further changes are coalesced for a few
// milliseconds, so that a steady writer costs one wake-up and one batch for many lines.
class FolderWatcher : public Resource {
 public:
  // Its methods must not call the watcher.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_written(const std::string& path) = 0;
    virtual void on_closed(const std::string& /*path*/) {}
    // A file was deleted, or another was renamed to its name. on_folder_changed() follows.
    virtual void on_unlinked(const std::string& path, bool is_replaced) = 0;
    // Something was created, moved or removed in a folder, or changes were missed.
    virtual void on_folder_changed() = 0;
  };

  explicit FolderWatcher(Node& node) : loop_(node.loop), pause_(node.loop) {}

  // Watches a folder until the second prune() from now. Writes are reported only if it `holds_files`. Throws
  // Error at the limits of inotify. A folder that is missing or unreadable is ignored.
  void watch(Listener& listener, const std::string& folder, bool holds_files, bool reports_closes);
  // Reports the pending changes to all listeners now. Returns whether there were any.
  bool flush();
  // Ends the listener's watches that were not renewed since the last call.
  void prune(const Listener& listener);
  void remove(const Listener& listener);

 private:
  struct Subscription {
    Listener* listener;
    std::string folder;
    bool holds_files;
    bool is_renewed;
  };

  void wait();
  void drain();
  void dispatch(int watch, uint32_t mask, std::string_view name);

  Loop& loop_;
  Fd fd_;
  std::optional<Watch> readiness_;
  Timer pause_;
  std::map<int, std::vector<Subscription>> watches_;
};

}  // namespace rollway::sources::files

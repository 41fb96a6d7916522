#include "node/sources/files/folder_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "shared/base/path.h"

namespace rollway::sources::files {
namespace {

constexpr Millis kCoalesceTime = 12ms;
constexpr uint32_t kFolderChanges =
    IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF;

}  // namespace

void FolderWatcher::watch(Listener& listener, const std::string& folder, bool holds_files,
                          bool reports_closes) {
  if (!fd_) {
    fd_ = Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (!fd_)
      throw Error("{}; raise fs.inotify.max_user_instances", system_error("cannot watch", folder).what());
    wait();
  }
  const uint32_t writes = holds_files ? IN_MODIFY | (reports_closes ? IN_CLOSE_WRITE : 0) : 0;
  const int watch =
      ::inotify_add_watch(fd_.get(), folder.c_str(), kFolderChanges | writes | IN_MASK_ADD | IN_ONLYDIR);
  if (watch < 0 && errno == ENOSPC) throw Error("cannot watch {}; raise fs.inotify.max_user_watches", folder);
  if (watch < 0) return;
  std::vector<Subscription>& subscriptions = watches_[watch];
  for (Subscription& known : subscriptions) {
    if (known.listener != &listener || known.folder != folder) continue;
    known.holds_files = holds_files || (known.holds_files && known.is_renewed);
    known.is_renewed = true;
    return;
  }
  subscriptions.push_back({&listener, folder, holds_files, true});
}

void FolderWatcher::prune(const Listener& listener) {
  for (auto watch = watches_.begin(); watch != watches_.end();) {
    std::vector<Subscription>& subscriptions = watch->second;
    std::erase_if(subscriptions,
                  [&](const Subscription& one) { return one.listener == &listener && !one.is_renewed; });
    for (Subscription& one : subscriptions) one.is_renewed = one.is_renewed && one.listener != &listener;
    if (subscriptions.empty()) ::inotify_rm_watch(fd_.get(), watch->first);
    watch = subscriptions.empty() ? watches_.erase(watch) : std::next(watch);
  }
}

void FolderWatcher::remove(const Listener& listener) {
  // The kernel's watches stay until the next prune, in case a reload needs the same ones.
  for (auto& [watch, subscriptions] : watches_) {
    std::erase_if(subscriptions, [&](const Subscription& one) { return one.listener == &listener; });
  }
}

void FolderWatcher::wait() {
  readiness_.emplace(loop_, fd_.get());
  readiness_->when_readable([this] {
    // While it is registered, the kernel wakes the loop for each write even if nothing waits for that.
    readiness_.reset();
    drain();
  });
}

void FolderWatcher::drain() {
  if (!flush()) return wait();
  pause_.start(kCoalesceTime, [this] { drain(); });
}

bool FolderWatcher::flush() {
  constexpr int kMaxReads = 64;
  if (!fd_) return false;
  alignas(inotify_event) std::array<char, 16 * kKiB> buffer;
  for (int reads = 0; reads < kMaxReads; ++reads) {
    const ssize_t size = ::read(fd_.get(), buffer.data(), buffer.size());
    if (size <= 0) return reads > 0;
    for (ssize_t at = 0; at < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
      dispatch(event->wd, event->mask, event->len > 0 ? event->name : "");
      at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    }
    if (size < std::ssize(buffer) / 2) break;
  }
  return true;
}

void FolderWatcher::dispatch(int watch, uint32_t mask, std::string_view name) {
  if ((mask & IN_Q_OVERFLOW) != 0) {
    for (const auto& [each, subscriptions] : watches_) dispatch(each, IN_CREATE, "");
    return;
  }
  const auto found = watches_.find(watch);
  if (found == watches_.end()) return;
  for (const Subscription& one : found->second) {
    if ((mask & (IN_MODIFY | IN_CLOSE_WRITE)) == 0) {
      if (one.holds_files && (mask & (IN_DELETE | IN_MOVED_TO)) != 0)
        one.listener->on_unlinked(path_in(one.folder, name), (mask & IN_MOVED_TO) != 0);
      one.listener->on_folder_changed();
    } else if (one.holds_files) {
      const std::string path = path_in(one.folder, name);
      (mask & IN_MODIFY) != 0 ? one.listener->on_written(path) : one.listener->on_closed(path);
    }
  }
  if ((mask & IN_IGNORED) != 0) watches_.erase(found);
}

}  // namespace rollway::sources::files

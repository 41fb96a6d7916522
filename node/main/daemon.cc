#include "node/main/daemon.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include "node/admin/server.h"
#include "node/commands/handlers.h"
#include "node/fleet/membership.h"
#include "node/main/config_files.h"
#include "node/main/identity.h"
#include "node/main/registry.h"
#include "node/main/signals.h"
#include "node/pipeline/engine.h"
#include "node/storage/data_lock.h"
#include "shared/base/release.h"
#include "shared/catalog/builtin.h"
#include "shared/fleet/tap_token.h"
#include "shared/log/log.h"

namespace rollway {
namespace {

// Batches are made on one thread and freed on another, so an arena for each thread would multiply the peak.
// Read buffers stay on the heap, where reusing one costs no page faults.
void tune_allocator() {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 2 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 16 * kMiB);
}

// A collector holds a descriptor for each agent, and the usual soft limit is 1024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// A library stuck in a name lookup, or a dead disk, must not keep the process alive. Stored state
// survives being killed.
void exit_after(std::chrono::seconds limit) {
  // The alarm ends the process even if the log is blocked.
  std::signal(SIGALRM, [](int) { _exit(1); });
  alarm(limit.count());
  std::thread([limit] {
    std::this_thread::sleep_for(limit - 100ms);
    log::error("the stop did not finish within {}, so the node exits now; events may be lost or repeat",
               format_duration(limit));
  }).detach();
}

class Daemon {
 public:
  explicit Daemon(Settings settings)
      : node_(std::move(settings)),
        signals_(node_.loop, [this](int number) { on_signal(number); }),
        engine_(node_, catalog::builtin_catalog(), builtin_factories()) {}

  int run() {
    log::info("rollwayd {} starts as {}", release(), node_.settings.id);
    // Before the topologies, so that none can take its port.
    if (!node_.settings.admin.empty()) serve_admin();
    if (!node_.settings.config.empty()) config_files_.emplace(node_, engine_);
    if (!node_.settings.zookeeper.empty()) join_fleet();
    serve_commands();
    trim_memory();
    if (node_.settings.once) await_finish();
    node_.loop.run();
    stop();
    return node_.has_unsaved() ? 1 : exit_status_;
  }

 private:
  void serve_admin() {
    admin_.emplace(
        node_.loop, node_.settings.admin, [this] { return status(); },
        admin::TapEndpoint(node_.loop, engine_, fleet::load_tap_token(node_.settings.tap_token_file)));
  }

  void serve_commands() {
    commands::Handlers handlers;
    handlers["status"] = [this](const Json&, const commands::Reply& reply) { reply(to_json(status())); };
    const commands::ChannelAccess access{std::bind_front(&pipeline::Engine::find_channel, &engine_),
                                         std::bind_front(&pipeline::Engine::channel_state, &engine_)};
    commands::add_queue_handlers(node_, access, handlers);
    commands::add_dead_letters_handlers(node_, handlers);
    control_.emplace(node_.loop, node_.settings.data_dir, std::move(handlers));
  }

  status::Node status() const {
    status::Node status = engine_.status();
    if (config_files_) config_files_->report(status);
    status.stopping = is_stopping_;
    return status;
  }

  void join_fleet() {
    membership_.emplace(node_, engine_).start([this](const Error& error) {
      log::error("{}", error.what());
      exit_status_ = 1;
      node_.loop.stop();
    });
  }

  void on_signal(int number) {
    if (number != SIGHUP) {
      node_.loop.stop();
    } else if (config_files_) {
      config_files_->reload();
    }
  }

  // Returns to the system the memory that a burst left free.
  void trim_memory() {
    malloc_trim(0);
    trim_timer_.start(10s, [this] { trim_memory(); });
  }

  void await_finish() {
    finish_timer_.start(10ms, [this] { engine_.is_finished() ? node_.loop.stop() : await_finish(); });
  }

  void stop() {
    const Millis limit = node_.settings.stop_timeout;
    log::info("stopping");
    is_stopping_ = true;
    exit_after(std::chrono::ceil<std::chrono::seconds>(limit) + 2s);
    const Instant start = now();
    config_files_.reset();
    finish_timer_.cancel();
    if (membership_) membership_->announce_stop();
    engine_.stop(limit * 9 / 10);
    node_.close_resources(std::max<Millis>(1s, limit - since(start)));
    if (membership_) membership_->stop(std::clamp<Millis>(limit - since(start), 500ms, 3s));
  }

  Node node_;
  Signals signals_;
  std::optional<commands::ControlServer> control_;
  pipeline::Engine engine_;
  std::optional<ConfigFiles> config_files_;
  std::optional<fleet::Membership> membership_;
  std::optional<admin::AdminServer> admin_;
  Timer trim_timer_{node_.loop};
  Timer finish_timer_{node_.loop};
  bool is_stopping_ = false;
  int exit_status_ = 0;
};

}  // namespace

int run_node(Settings settings) {
  tune_allocator();
  raise_descriptor_limit();
  make_folders(settings.data_dir);
  const Fd lock = storage::lock_data_folder(settings.data_dir);
  settings.id = resolve_node_id(settings.data_dir, settings.id);
  return Daemon(std::move(settings)).run();
}

}  // namespace rollway

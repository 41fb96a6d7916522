#include "node/main/daemon.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "node/admin/server.h"
#include "node/commands/handlers.h"
#include "node/fleet/membership.h"
#include "node/main/config_files.h"
#include "node/main/identity.h"
#include "node/main/memory.h"
#include "node/main/registry.h"
#include "node/main/signals.h"
#include "node/pipeline/engine.h"
#include "node/runtime/prepare_jobs.h"
#include "node/storage/data_lock.h"
#include "shared/base/release.h"
#include "shared/base/secrets.h"
#include "shared/base/thread.h"
#include "shared/catalog/builtin.h"
#include "shared/fleet/credentials.h"
#include "shared/log/background.h"
#include "shared/log/log.h"

namespace rollway {
namespace {

// The longest that the loop waits for a job while it prepares a version, once topologies may be
// running.
constexpr Millis kPrepareJobTimeout = 25ms;
// How long the process waits, as it exits, for jobs such as closing a client, and then for its log.
constexpr Millis kLastJobsTimeout = 500ms;
constexpr Millis kLastLogTimeout = 100ms;

// A collector holds a descriptor for each agent, and the usual soft limit is 1024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// A dead disk under the data folder must not keep the process alive. Stored state survives being killed.
void exit_after(std::chrono::seconds limit) {
  // The alarm ends the process even if the log is blocked.
  std::signal(SIGALRM, [](int) { _exit(1); });
  alarm(limit.count());
  try {
    start_thread("rollway-stop", [limit] {
      std::this_thread::sleep_for(limit - 100ms);
      log::error("the stop did not finish within {}, so the node exits now; events may be lost or repeat",
                 format_duration(limit));
    }).detach();
  } catch (const Error& error) {
    log::warning("{}. If the stop takes over {}, the node exits without saying so", error.what(),
                 format_duration(limit));
  }
}

class Daemon {
 public:
  explicit Daemon(Node& node)
      : node_(node),
        signals_(node_.loop, [this](int number) { on_signal(number); }),
        engine_(node_, catalog::builtin_catalog(), builtin_factories()) {}

  int run() {
    log::info("rollwayd {} starts as {}", release(), node_.settings.id);
    // Before the topologies, so that none can take its port.
    if (!node_.settings.admin.empty()) serve_admin();
    if (!node_.settings.config.empty()) config_files_.emplace(node_, engine_);
    if (!node_.settings.zookeeper.empty()) join_fleet();
    serve_commands();
    node_.resource<PrepareJobs>().set_timeout(kPrepareJobTimeout);
    memory_.start();
    if (node_.settings.once) await_finish();
    node_.loop.run();
    stop();
    return node_.has_unsaved() ? 1 : exit_status_;
  }

  Instant stop_deadline() const { return stop_deadline_; }

 private:
  void serve_admin() {
    admin_.emplace(
        node_, node_.settings.admin, [this] { return status(); }, [this] { return engine_.event_metrics(); },
        admin::TapEndpoint(node_, engine_, fleet::load_tap_token(node_.settings.tap_token_file)));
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
    status.log_lines_dropped = log::dropped_lines();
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

  void await_finish() {
    finish_timer_.start(10ms, [this] {
      config_files_->is_loading() || !engine_.try_finish() ? await_finish() : node_.loop.stop();
    });
  }

  void stop() {
    const Millis limit = node_.settings.stop_timeout;
    log::info("stopping");
    is_stopping_ = true;
    exit_after(std::chrono::ceil<std::chrono::seconds>(limit) + 2s);
    const Instant start = now();
    stop_deadline_ = start + limit;
    config_files_.reset();
    finish_timer_.cancel();
    if (membership_) membership_->announce_stop();
    engine_.stop(limit * 9 / 10);
    node_.close_resources(std::max<Millis>(1s, limit - since(start)));
    if (membership_) membership_->stop(std::clamp<Millis>(limit - since(start), 500ms, 3s));
  }

  Node& node_;
  Signals signals_;
  std::optional<commands::ControlServer> control_;
  pipeline::Engine engine_;
  std::optional<ConfigFiles> config_files_;
  std::optional<fleet::Membership> membership_;
  std::optional<admin::AdminServer> admin_;
  MemoryTrimmer memory_{node_.loop};
  Timer finish_timer_{node_.loop};
  bool is_stopping_ = false;
  Instant stop_deadline_;
  int exit_status_ = 0;
};

// Returns the exit status. A job that hangs in a file system or a name lookup may still use the node, which
// therefore cannot be destroyed. The process then exits at once: all that matters has been saved.
int run_until_stopped(Node& node) {
  int status = 1;
  Instant deadline = now() + node.settings.stop_timeout;
  try {
    Daemon daemon(node);
    status = daemon.run();
    deadline = daemon.stop_deadline();
  } catch (const Error& error) {
    log::flush(kLastLogTimeout);
    fmt::print(stderr, "rollwayd: {}\n", redact(error.what()));
  }
  const bool is_idle = node.wait_for_jobs(std::min(kLastJobsTimeout, -since(deadline) - 2 * kLastLogTimeout));
  log::flush(kLastLogTimeout);
  if (!is_idle) _exit(status);
  return status;
}

}  // namespace

int run_node(Settings settings) {
  tune_allocator(settings.threads);
  log::write_in_background();
  raise_descriptor_limit();
  make_folders(settings.data_dir);
  const Fd lock = storage::lock_data_folder(settings.data_dir);
  settings.id = resolve_node_id(settings.data_dir, settings.id);
  Node node(std::move(settings));
  return run_until_stopped(node);
}

}  // namespace rollway

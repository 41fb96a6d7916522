#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/fleet/zookeeper_thread.h"
#include "node/pipeline/engine.h"
#include "node/storage/state_store.h"
#include "shared/fleet/assignment.h"

namespace rollway::fleet {

// Makes the engine run what the fleet assigns, and remembers what last ran well.
class Reconciler {
 public:
  // Loads what is remembered. `on_change` is called when what annotate() adds has changed.
  Reconciler(Node& node, pipeline::Engine& engine, ZooKeeperThread& zookeeper,
             storage::StateStore& state_store, Callback on_change);

  // Runs the remembered version of each topology that runs none yet.
  void run_remembered();
  void obey(const View& view);
  // Changes nothing from now on.
  void stop();

  // Adds to each topology's status why it runs what it does.
  void annotate(status::Node& status) const;

 private:
  struct Copy {
    Assignment assignment;
    std::string text;
  };

  struct Course {
    std::optional<Copy> current;  // the last that ran
    std::optional<Copy> settled;  // the one before it, while it is a rollout's trial
    bool is_running = false;

    std::optional<Assignment> wanted;
    bool is_fetching = false;
    std::optional<Copy> refused;  // without a text if that could not be fetched

    std::string answered;  // the last rollout whose version was tried
    std::optional<status::RejectedVersion> last_rejection;
  };

  static std::optional<Copy> copy_of(const Json& json);
  void pursue(const std::string& name);
  void attempt(const std::string& name, Copy copy);
  void refuse(const std::string& name, Copy copy, const std::string& reason);
  void fall_back(const std::string& name, Course& course);
  void remember(const std::string& name, const Course& course);

  const Identity identity_;
  pipeline::Engine& engine_;
  ZooKeeperThread& zookeeper_;
  storage::StateStore& state_store_;
  Callback on_change_;
  std::map<std::string, Course> courses_;
  bool is_stopped_ = false;
  Timer retry_;
};

}  // namespace rollway::fleet

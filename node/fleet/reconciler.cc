#include "node/fleet/reconciler.h"

#include "shared/base/hash.h"
#include "shared/base/random.h"
#include "shared/base/secrets.h"
#include "shared/log/log.h"

namespace rollway::fleet {
namespace {

constexpr const char* kPrefix = "topology-";

}  // namespace

Reconciler::Reconciler(Node& node, pipeline::Engine& engine, ZooKeeperThread& zookeeper,
                       storage::StateStore& state_store, Callback on_change)
    : identity_{node.settings.id, node.settings.labels},
      engine_(engine),
      zookeeper_(zookeeper),
      state_store_(state_store),
      on_change_(std::move(on_change)),
      retry_(node.loop) {
  for (const std::string& name : state_store_.list(kPrefix)) {
    const Json record = state_store_.load(kPrefix + name);
    try {
      if (record.has("current")) courses_[name] = {copy_of(record["current"]), copy_of(record["settled"])};
    } catch (const Error& error) {
      log::warning("the saved copy of topology {} is damaged: {}; waiting for ZooKeeper", name, error.what());
    }
  }
}

std::optional<Reconciler::Copy> Reconciler::copy_of(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Copy copy{Assignment::from_json(json), json["text"].text()};
  if (sha256(copy.text) != copy.assignment.edition.hash) throw Error("its text does not match its hash");
  return copy;
}

void Reconciler::run_remembered() {
  for (auto& [name, course] : courses_) {
    if (!course.current || course.is_running) continue;
    if (course.wanted) {
      fall_back(name, course);
    } else {
      course.wanted = course.current->assignment;
      pursue(name);
    }
  }
}

void Reconciler::obey(const View& view) {
  static const Targets kNone;
  for (const auto& [name, targets] : view.targets) courses_.try_emplace(name);
  for (auto& [name, course] : courses_) {
    Held held;
    if (course.current) held.current = course.current->assignment;
    if (course.settled) held.settled = course.settled->assignment;
    const auto targets = view.targets.find(name);
    const auto wanted = assign(identity_, name, targets == view.targets.end() ? kNone : targets->second,
                               view.config ? &*view.config : nullptr, held);
    if (wanted == course.wanted && (wanted || !course.current)) continue;
    course.wanted = wanted;
    pursue(name);
  }
}

void Reconciler::stop() {
  is_stopped_ = true;
  retry_.cancel();
}

void Reconciler::pursue(const std::string& name) {
  Course& course = courses_.at(name);
  if (!course.wanted) {
    engine_.withdraw(name);
    course = {.is_fetching = course.is_fetching, .last_rejection = course.last_rejection};
    remember(name, course);
    return on_change_();
  }
  const Assignment wanted = *course.wanted;
  for (const auto* copy : {&course.current, &course.settled, &course.refused}) {
    if (*copy && (*copy)->assignment.edition.hash == wanted.edition.hash && !(*copy)->text.empty()) {
      return attempt(name, {wanted, (*copy)->text});
    }
  }
  // Changes that come meanwhile collapse to the newest.
  if (std::exchange(course.is_fetching, true)) return;
  zookeeper_.fetch(name, wanted.edition,
                   [=, this](const std::string& text, const std::optional<Error>& failure) {
                     if (is_stopped_) return;
                     Course& now = courses_.at(name);
                     now.is_fetching = false;
                     if (!now.wanted || now.wanted->edition != wanted.edition) return pursue(name);
                     if (failure) return refuse(name, {*now.wanted}, failure->what());
                     attempt(name, {*now.wanted, text});
                   });
}

void Reconciler::attempt(const std::string& name, Copy copy) {
  Course& course = courses_.at(name);
  const Assignment& assignment = copy.assignment;
  const bool is_running_it =
      course.is_running && !course.refused && course.current->assignment.edition == assignment.edition;
  try {
    if (!is_running_it) engine_.apply(name, assignment.edition.version, copy.text);
  } catch (const Error& error) {
    return refuse(name, std::move(copy), error.what());
  }
  course.is_running = true;
  course.refused.reset();
  const bool is_trial = !assignment.rollout.empty();
  if (is_trial) course.answered = assignment.rollout;
  // That a trial has become stable is no news, and a whole fleet would tell it at once.
  const bool is_news = !is_running_it || is_trial || assignment.target != course.current->assignment.target ||
                       assignment.is_pinned != course.current->assignment.is_pinned;
  if (!course.current || course.current->assignment != assignment) {
    if (!is_trial) course.settled.reset();
    if (is_trial && course.current && course.current->assignment.rollout.empty()) {
      course.settled = std::move(course.current);
    }
    course.current = std::move(copy);
    remember(name, course);
  }
  if (is_news) on_change_();
}

void Reconciler::refuse(const std::string& name, Copy copy, const std::string& reason) {
  Course& course = courses_.at(name);
  const int64_t version = copy.assignment.edition.version;
  if (!copy.assignment.rollout.empty()) course.answered = copy.assignment.rollout;
  const std::string error = redact(reason);
  const bool is_news = !course.refused || course.refused->assignment != copy.assignment ||
                       course.last_rejection.value_or(status::RejectedVersion()).error != error;
  if (is_news) course.last_rejection = {version, error, epoch_millis()};
  if (copy.text.empty()) engine_.reject(name, version, reason);
  course.refused = std::move(copy);
  if (course.current && !course.is_running) fall_back(name, course);
  if (is_news) on_change_();

  // What stood in the way may pass: a port is freed, a secret's file appears.
  if (retry_.is_pending()) return;
  retry_.start(random_between(20s, 40s), [this] {
    for (const auto& [refused_name, other] : courses_) {
      if (other.refused) pursue(refused_name);
    }
  });
}

// Runs the remembered version for as long as the wanted one is awaited or cannot run.
void Reconciler::fall_back(const std::string& name, Course& course) {
  const VersionRef& wanted = course.wanted->edition;
  if (course.current->assignment.edition.hash == wanted.hash) return;
  try {
    engine_.apply(name, course.current->assignment.edition.version, course.current->text);
    course.is_running = true;
  } catch (const Error& error) {
    log::warning("topology {}: its last good version cannot run either: {}", name, error.what());
  }
  if (course.refused) {
    engine_.reject(name, wanted.version, course.last_rejection.value_or(status::RejectedVersion()).error);
  } else {
    engine_.expect(name, wanted.version);
  }
}

void Reconciler::remember(const std::string& name, const Course& course) {
  Json record;
  for (const auto& [key, copy] : {std::pair{"current", &course.current}, {"settled", &course.settled}}) {
    if (*copy) record.set(key, (*copy)->assignment.to_json()).set("text", (*copy)->text);
  }
  state_store_.save(kPrefix + name, record);
}

void Reconciler::annotate(status::Node& status) const {
  for (auto& [name, topology] : status.topologies) {
    const auto found = courses_.find(name);
    if (found == courses_.end()) continue;
    const Course& course = found->second;
    if (course.is_running) topology.hash = course.current->assignment.edition.hash;
    if (course.wanted) topology.target = course.wanted->target;
    topology.pinned = course.wanted && course.wanted->is_pinned;
    topology.trial = course.wanted && !course.wanted->rollout.empty();
    if (!course.answered.empty()) topology.rollout = course.answered;
    topology.last_rejection = course.last_rejection;
  }
}

}  // namespace rollway::fleet

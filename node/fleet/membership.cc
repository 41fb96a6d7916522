#include "node/fleet/membership.h"

#include <algorithm>

#include "node/fleet/directory.h"
#include "node/fleet/profile.h"
#include "node/fleet/reconciler.h"
#include "node/fleet/status_record.h"
#include "shared/base/random.h"
#include "shared/log/log.h"

namespace rollway::fleet {
namespace {

// A remembered version may have been rolled back since, so ZooKeeper gets a moment to say so first.
constexpr Millis kStartGrace = 1500ms;
constexpr Millis kIdleStatus = 30s;
// Trouble that comes and goes must not flood ZooKeeper.
constexpr Millis kCalmestChange = 1s;
// Less the room for what Registration adds.
constexpr size_t kMaxStatusSize = 16 * kKiB - 256;
constexpr const char* kSecuredRecord = "secured";

zookeeper::ClientOptions options_of(const Settings& settings, const std::string& credentials) {
  zookeeper::ClientOptions options = zookeeper::parse_ensemble(settings.zookeeper);
  if (!credentials.empty()) options.credentials = {credentials};
  options.session_timeout = settings.session_timeout;
  options.patience = 24h;
  options.jitter = std::min<Millis>(3s, settings.session_timeout / 4);
  return options;
}

// The link to ZooKeeper, for the node's local status.
struct Link : Resource {
  explicit Link(Node& /*node*/) {}

  void report(status::Node& status) const override {
    status.zookeeper = {trouble.empty()};
    if (!trouble.empty()) status.zookeeper->trouble = trouble;
  }

  std::string trouble = "not registered yet";
};

}  // namespace

struct Membership::Parts {
  Parts(Node& node, pipeline::Engine& engine, const std::string& credentials)
      : node(node),
        engine(engine),
        link(node.resource<Link>()),
        digest(credentials.empty() ? "" : digest_of(credentials)),
        profile(make_profile(node.settings, engine.catalog())),
        state_store(node, [this] { report_if_due(); }),
        zookeeper(node.loop, options_of(node.settings, credentials), node.settings.id, profile,
                  {[this](const View& view) { see(view); }, [this] { report_within(0ms); },
                   [this](const Error& error) { on_fatal(error); },
                   [this](const std::string& trouble) { link.trouble = trouble; }}),
        follower(node, engine, zookeeper, state_store, [this] { report_within(0ms); }),
        directory(node, zookeeper, state_store),
        was_secured(!state_store.load(kSecuredRecord).is_null()),
        grace(node.loop),
        next_report(node.loop) {}

  void see(const View& view) {
    link.trouble.clear();
    if (has_stopped) return;
    const bool is_trusted = trusts(view.access);
    std::string news = view.config_problem;
    for (const auto& [name, targets] : view.targets) {
      if (!targets.problems.empty()) news = targets.problems.front();
    }
    if (!is_trusted)
      news = "the fleet is no longer secured, so this node takes no orders; run rollwayctl secure";
    if (std::exchange(problem, news) != news) {
      if (!news.empty()) log::warning("{}; running topologies go on", news);
      report_within(0ms);
    }
    if (is_trusted) {
      follower.obey(view);
      directory.update(view);
    }
    questions = is_trusted ? view.questions : std::set<std::string>();
    interval = view.observed_every.value_or(kIdleStatus);
    if (std::exchange(observation, view.observation) < view.observation) {
      report_within(interval > 1s ? random_between(0ms, interval) : 0ms);
    }
  }

  // A wiped ensemble is open to all, and whoever wrote to it first would command the fleet.
  bool trusts(const Access& access) {
    const bool is_secured = std::count(access.nodes.begin(), access.nodes.end(), digest) +
                                std::count(access.operators.begin(), access.operators.end(), digest) >
                            0;
    if (is_secured && !std::exchange(was_secured, true)) state_store.save(kSecuredRecord, Json::object());
    return is_secured || !was_secured || digest.empty();
  }

  void report_within(Millis delay) {
    if (has_stopped || (report_due && *report_due <= now() + delay)) return;
    report_due = now() + delay;
    next_report.start(delay, [this] { report_if_due(); });
  }

  // A version is reported only once a restart would run it too.
  void report_if_due() {
    if (has_stopped || !report_due || next_report.is_pending() || state_store.is_saving()) return;
    Json status = full_status();
    Json listeners = advertised_listeners(status, node.settings.advertise, profile["host"].text());
    zookeeper.report(fit_status(std::move(status), kMaxStatusSize), std::move(listeners));
    last_report = now();
    report_due.reset();
    report_within(random_between(interval * 4 / 5, interval * 6 / 5));
  }

  Json full_status() {
    status::Node status = engine.status();
    status.zookeeper.reset();
    follower.annotate(status);
    for (const std::string& path : questions) status.explanations[path] = engine.explain(path);
    status.at = epoch_millis();
    if (!problem.empty()) status.problem = problem;
    status.stopped = has_stopped;
    Json json = to_json(status);
    recent.annotate(json, now());
    return json;
  }

  Node& node;
  pipeline::Engine& engine;
  Link& link;
  const std::string digest;
  const Json profile;
  std::function<void(const Error&)> on_fatal;

  storage::StateStore state_store;
  ZooKeeperThread zookeeper;
  Reconciler follower;
  Directory directory;

  bool was_secured;
  bool has_stopped = false;
  std::string problem;
  Timer grace;

  RecentEvents recent;
  Millis interval = kIdleStatus;
  int64_t observation = 0;
  std::set<std::string> questions;
  Instant last_report;
  std::optional<Instant> report_due;
  Timer next_report;
  Lifetime lifetime;
};

Membership::Membership(Node& node, pipeline::Engine& engine)
    : parts_(std::make_unique<Parts>(node, engine, load_credentials(node.settings.zookeeper_auth_file))) {}

Membership::~Membership() = default;

void Membership::start(std::function<void(const Error&)> on_fatal) {
  Parts& parts = *parts_;
  parts.on_fatal = std::move(on_fatal);
  parts.engine.on_change(parts.lifetime.guard(
      [&parts] { parts.report_within(std::max<Millis>(0ms, kCalmestChange - since(parts.last_report))); }));
  parts.grace.start(kStartGrace, [&parts] { parts.follower.run_remembered(); });
  parts.zookeeper.start();
}

void Membership::announce_stop() {
  Parts& parts = *parts_;
  parts.has_stopped = true;
  parts.grace.cancel();
  parts.follower.stop();
  parts.zookeeper.report(fit_status(parts.full_status(), kMaxStatusSize), {});
}

void Membership::stop(Millis limit) {
  Parts& parts = *parts_;
  parts.zookeeper.leave(fit_status(parts.full_status(), kMaxStatusSize), parts.node.settings.ephemeral,
                        limit);
  parts.node.loop.run_until([&parts] { return !parts.state_store.is_saving(); }, 1s);
}

}  // namespace rollway::fleet

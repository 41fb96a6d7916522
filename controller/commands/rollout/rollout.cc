#include <algorithm>

#include "controller/commands/plan/plan.h"
#include "controller/commands/rollout/commands.h"
#include "controller/commands/rollout/start.h"
#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "controller/model/plan/target_nodes.h"
#include "shared/base/hash.h"

namespace rollway::commands {
namespace {

int run_rollout(console::Call& call) {
  if (call.has("resume") && call.has("abort")) throw UsageError("give --resume or --abort, not both");
  const model::VersionName name = model::VersionName::parse(call.operands[0]);
  policy_of(call, {});
  const fleet::VersionRef version = model::find_version(call.store(), name);
  if (name.version != 0 && (call.has("resume") || call.has("abort"))) {
    const fleet::Target target =
        model::choose_target(name.topology, call.store().targets(name.topology), call.text("target"));
    if (target.rollout && target.rollout->version != version) {
      throw Error("the unfinished rollout is of {}, not {}",
                  console::version_name(name.topology, target.rollout->version.number), call.operands[0]);
    }
  }
  if (call.has("abort")) return abort_rollout(call, name.topology);
  model::DocumentCache stored(call.store());
  const RolloutReport result =
      call.has("resume") ? resume_rollout(call, name.topology)
                         : start_rollout(call, stored, *stored.get(name.topology, version), version, false);
  call.answer(result.report);
  return result.is_success ? console::kDone : console::kRefused;
}

// What would refuse a file's rollout, found before any file is published.
void check_before_publishing(console::Call& call, const model::Document& document) {
  const std::string& name = document.topology.name;
  const fleet::Target target = model::choose_target(name, call.store().targets(name), call.text("target"));
  model::choose_members(call, name, target);
  const auto& bad = target.rolled_back;
  if (!call.has("force") && std::find(bad.begin(), bad.end(), sha256(document.text)) != bad.end()) {
    throw Error(
        "the content of {} was rolled back on the target {}; see why with rollwayctl history {}, and change "
        "it or give --force",
        document.origin, target.name, name);
  }
}

int run_apply(console::Call& call) {
  if (call.has("if-version") && call.operands.size() > 1)
    throw UsageError("--if-version goes with one file only");
  policy_of(call, {});
  const std::vector<model::Document> documents = in_rollout_order(call, model::load_files(call.operands));
  for (const model::Document& document : documents) check_before_publishing(call, document);
  model::DocumentCache stored(call.store());
  Json reports = Json::list();
  bool is_success = true;
  for (const model::Document& document : documents) {
    if (!is_success) {
      call.say(document.origin + " was not applied");
      continue;
    }
    const RolloutReport result =
        start_rollout(call, stored, document, publish_document(call, document).version, true);
    reports.push(result.report);
    is_success = result.is_success;
  }
  // The last rollout is the one that decided.
  Json answer = reports.items().back();
  answer.set("rollouts", reports);
  call.answer(answer);
  return is_success ? console::kDone : console::kRefused;
}

std::vector<console::Flag> flags_with(std::vector<console::Flag> own) {
  for (const std::vector<console::Flag>& shared : {model::target_flags(), policy_flags()})
    own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

}  // namespace

std::vector<console::Command> rollout_commands() {
  std::vector<console::Flag> apply_flags = publish_flags();
  apply_flags.push_back(
      {"force", "", "Roll out content that was rolled back, or that a node seems unable to run."});
  return {
      {"apply",
       "FILE...",
       "Validate, publish and roll out, in the order that keeps data flowing. Safe to repeat.",
       flags_with(apply_flags),
       {"apply web.json --selector role=web -m 'Collect the access log'",
        "apply collector.json web.json --target prod"},
       run_apply},
      {"rollout",
       "NAME[@VERSION]",
       "Put a version, by default the newest, on a target's nodes: a canary, then waves.",
       flags_with({{"resume", "", "Finish a rollout that was interrupted or has halted."},
                   {"abort", "", "End an unfinished rollout, and return its nodes to the stable version."},
                   {"force", "", "Try it although a node seems unable to run it."}}),
       {"rollout web --target staging --selector env=staging --all-at-once",
        "rollout web@4 --target prod --batch 25% --bake 1m", "rollout web --target prod --resume"},
       run_rollout},
  };
}

}  // namespace rollway::commands

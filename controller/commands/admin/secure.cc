#include <algorithm>

#include "controller/commands/commands.h"
#include "controller/model/nodes/configs.h"
#include "shared/base/file.h"
#include "shared/base/random.h"
#include "shared/json/versioned.h"

namespace rollway::commands {
namespace {

// Nodes can read the operators' digests, which must withstand guessing.
constexpr size_t kMinPassword = 16;
constexpr size_t kPasswordBytes = 16;

// The digest of each file that the flag names. A missing file is made, with a new password.
std::vector<std::string> digests_of(const Call& call, const std::string& role) {
  std::vector<std::string> digests;
  for (const std::string& file : call.texts(role)) {
    if (!file_exists(file)) {
      replace_file(file, fmt::format("{}:{}\n", role, random_token(kPasswordBytes)));
      call.say("wrote new {} credentials to {}", role, file);
    }
    const std::string credentials = fleet::load_credentials(file);
    if (credentials.size() - credentials.find(':') <= kMinPassword) {
      throw Error(
          "the password in {} has under {} characters; name a file that does not exist, to have one made",
          file, kMinPassword);
    }
    digests.push_back(fleet::digest_of(credentials));
  }
  return digests;
}

int run_secure(Call& call) {
  if (!call.has("operator") || !call.has("node"))
    throw UsageError("give both --operator FILE and --node FILE");
  fleet::Store& store = call.store();
  const fleet::Access access{digests_of(call, "operator"), digests_of(call, "node")};
  if (std::ranges::find_first_of(access.nodes, access.operators) != access.nodes.end()) {
    throw Error(
        "nodes and operators have the same credentials, so nodes could publish; give them different ones");
  }
  // --zookeeper-auth-file gives access under the old ACLs. These credentials give it under the new ones.
  store.client.add_credentials(fleet::load_credentials(call.texts("operator").front()));
  store.ensure(fleet::layout::kRoot);
  model::until_committed("the fleet's root", [&] {
    return store.client.commit({store.put(fleet::layout::kRoot, store.client.read(fleet::layout::kRoot),
                                          dump_versioned(to_json(access)))});
  });
  for (const char* folder : {fleet::layout::kTopologies, fleet::layout::kConfigs, fleet::layout::kObservers,
                             fleet::layout::kNodes, fleet::layout::kListeners}) {
    store.ensure(folder);
  }
  // The second pass covers znodes that were created meanwhile, by clients that had not read the new root yet.
  size_t records = 0;
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<std::string> paths = store.tree(fleet::layout::kRoot);
    for (const std::string& path : paths) store.client.set_acl(path, access.acl_for(path));
    records = paths.size();
  }
  call.say("secured {} znodes under {}", records, store.client.absolute(fleet::layout::kRoot));
  call.say("operators: rollwayctl --zookeeper-auth-file {} ...", call.texts("operator").front());
  call.say("nodes:     rollwayd --zookeeper-auth-file {} ...", call.texts("node").front());
  call.answer(Json::object({{"secured", records}}));
  return console::kDone;
}

}  // namespace

Command secure_command() {
  return {"secure",
          "",
          "Turn access control on, or change who has access: operators write topologies, and nodes cannot.",
          {{"operator", "FILE", "An operator's user:password; made if it is missing. May be repeated."},
           {"node", "FILE", "The nodes' user:password, likewise."}},
          {"secure --operator operator.auth --node node.auth"},
          run_secure};
}

}  // namespace rollway::commands

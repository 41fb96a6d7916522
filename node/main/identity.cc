#include "node/main/identity.h"

#include "node/storage/state_file.h"
#include "shared/base/address.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/json/record.h"

namespace rollway {
namespace {

struct Identity {
  std::string id;
  ROLLWAY_RECORD((id), ())
};

std::string load_id(const std::string& path) {
  try {
    return from_json<Identity>(storage::load_state(path)).id;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::kGeneral) throw;
    throw Error("{}; delete it, and start once with --id", error.what());
  }
}

}  // namespace

std::string resolve_node_id(const std::string& data_dir, const std::string& given) {
  const std::string path = data_dir + "/node.json";
  const std::string saved = load_id(path);
  std::string id = given.empty() ? saved : given;
  if (id.empty()) id = host_name();
  if (!is_name(id)) throw Error("{} cannot be the node's id; give --id, and {}", quote(id), kNameRule);
  if (id != saved) storage::save_state(path, to_json(Identity{id}));
  return id;
}

}  // namespace rollway

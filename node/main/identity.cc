#include "node/main/identity.h"

#include "shared/base/address.h"
#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/parse.h"

namespace rollway {
namespace {

constexpr int64_t kFormat = 1;

std::string kept_id(const std::string& path) {
  if (!file_exists(path)) return "";
  Json record;
  try {
    record = Json::parse(read_file(path, 4 * kKiB));
  } catch (const JsonError& error) {
    throw Error("{} is damaged ({}); delete it, and start once with --id", path, error.what());
  }
  if (record["format"].integer() > kFormat) {
    throw Error("{} was written by a newer release of Rollway; run that one", path);
  }
  return record["id"].text();
}

}  // namespace

std::string resolve_node_id(const std::string& data_dir, const std::string& given) {
  const std::string path = data_dir + "/node.json";
  const std::string kept = kept_id(path);
  std::string id = given.empty() ? kept : given;
  if (id.empty()) id = host_name();
  if (!is_name(id)) throw Error("{} cannot be the node's id; give --id, and {}", quote(id), kNameRule);
  if (id != kept) replace_file(path, Json::object({{"format", kFormat}, {"id", id}}).dump() + "\n");
  return id;
}

}  // namespace rollway

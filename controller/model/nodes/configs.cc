#include "controller/model/nodes/configs.h"

#include <thread>

#include "shared/base/random.h"

namespace rollway::model {
namespace {

std::optional<fleet::Config> config_of(const zookeeper::ZnodePtr& znode, const std::string& path) {
  try {
    return znode ? std::optional(fleet::parse_config(znode->data, path)) : std::nullopt;
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Configs read_configs(fleet::Store& store) {
  const std::vector<std::string> ids = store.client.list(fleet::layout::kConfigs);
  const auto znodes = store.client.read_each(fleet::layout::each(ids, fleet::layout::config));
  Configs configs;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (fleet::readable_record(znodes[i]).is_null()) continue;
    if (auto config = config_of(znodes[i], "")) configs.emplace(ids[i], std::move(*config));
  }
  return configs;
}

std::map<std::string, fleet::Assignment> Configs::entries(const std::string& topology) const {
  std::map<std::string, fleet::Assignment> found;
  for (const auto& [id, config] : *this) {
    if (config.contains(topology)) found.emplace(id, config.at(topology));
  }
  return found;
}

bool edit_configs(fleet::Store& store, const std::vector<std::string>& ids,
                  const std::function<void(const std::string& id, fleet::Config& config)>& edit,
                  const zookeeper::Transaction& guards) {
  const std::vector<std::string> paths = fleet::layout::each(ids, fleet::layout::config);
  bool is_guarded = true;
  until_committed("the nodes' config records", [&] {
    const auto znodes = store.client.read_each(paths);
    zookeeper::Transaction writes;
    for (size_t i = 0; i < ids.size(); ++i) {
      const std::optional<fleet::Config> old = config_of(znodes[i], store.client.absolute(paths[i]));
      fleet::Config config = old.value_or(fleet::Config());
      edit(ids[i], config);
      if (config != old) writes.push_back(store.put(paths[i], znodes[i], fleet::dump_config(config)));
    }
    if (!writes.empty()) store.ensure(fleet::layout::kConfigs);
    if (store.commit_in_parts(std::move(writes), guards)) return true;
    // Either a guard failed, which ends it, or a config was changed meanwhile.
    is_guarded = store.client.commit(guards);
    return !is_guarded;
  });
  return is_guarded;
}

void remove_entries(fleet::Store& store, const std::string& topology,
                    const std::function<bool(const fleet::Assignment& entry)>& is_obsolete) {
  std::vector<std::string> ids;
  for (const auto& [id, entry] : read_configs(store).entries(topology)) {
    if (is_obsolete(entry)) ids.push_back(id);
  }
  edit_configs(store, ids, [&](const std::string&, fleet::Config& config) {
    if (config.contains(topology) && is_obsolete(config.at(topology))) config.erase(topology);
  });
}

void until_committed(std::string_view subject, const std::function<bool()>& attempt) {
  constexpr int kMaxAttempts = 50;
  for (int attempts = 1; !attempt(); ++attempts) {
    if (attempts == kMaxAttempts) throw Error("cannot write {}: others keep changing it; try again", subject);
    std::this_thread::sleep_for(random_between(0ms, attempts * 5ms));
  }
}

}  // namespace rollway::model

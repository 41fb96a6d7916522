#include "node/storage/state_store.h"

#include <unistd.h>

#include "shared/base/file.h"
#include "shared/fleet/records.h"
#include "shared/json/versioned.h"
#include "shared/log/log.h"

namespace rollway::storage {
namespace {

constexpr std::string_view kEnding = ".json";
// Two texts of the largest size, escaped.
constexpr size_t kMaxRecordSize = 64 * kMiB;

void write(const std::string& folder, const std::map<std::string, std::string>& records) {
  make_folders(folder);
  for (const auto& [path, data] : records) {
    if (!data.empty()) {
      replace_file(path, data);
    } else if (::unlink(path.c_str()) == 0) {
      sync_folder(folder);
    } else if (errno != ENOENT) {
      throw system_error("cannot remove", path);
    }
  }
}

}  // namespace

StateStore::StateStore(Node& node, Callback on_saved)
    : node_(node),
      folder_(node.settings.data_dir + "/fleet"),
      on_saved_(std::move(on_saved)),
      retry_(node.loop) {}

Json StateStore::load(const std::string& name) const {
  const std::string path = path_of(name);
  try {
    return file_exists(path) ? parse_versioned(read_file(path, kMaxRecordSize), path) : Json();
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    log::warning("{}; going on without it", error.what());
    return {};
  }
}

std::vector<std::string> StateStore::list(const std::string& prefix) const {
  std::vector<std::string> names;
  for (const std::string& file : list_folder(folder_)) {
    if (!file.starts_with(prefix) || !file.ends_with(kEnding)) continue;
    names.push_back(file.substr(prefix.size(), file.size() - prefix.size() - kEnding.size()));
  }
  return names;
}

void StateStore::save(const std::string& name, const Json& record) {
  unsaved_[path_of(name)] = record.is_null() ? "" : dump_versioned(record);
  if (!is_saving_) save_next();
}

std::string StateStore::path_of(const std::string& name) const {
  return fmt::format("{}/{}{}", folder_, name, kEnding);
}

void StateStore::save_next() {
  retry_.cancel();
  is_saving_ = true;
  const auto records = std::make_shared<decltype(unsaved_)>(std::exchange(unsaved_, {}));
  const auto done = [this, records](const std::optional<Error>& failure) {
    if (failure) {
      log::error("{}; until that is mended, a start without ZooKeeper may run older versions",
                 failure->what());
      unsaved_.merge(*records);
      retry_.start(10s, [this] { save_next(); });
    } else if (!unsaved_.empty()) {
      return save_next();
    }
    is_saving_ = false;
    on_saved_();
  };
  node_.disk.run([folder = folder_, records] { write(folder, *records); }, lifetime_.guard(done));
}

}  // namespace rollway::storage

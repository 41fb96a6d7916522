#include "node/storage/state_file.h"

#include <unistd.h>

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/units.h"
#include "shared/json/versioned.h"
#include "shared/log/log.h"

namespace rollway::storage {

Json load_state(const std::string& path) {
  // The largest state holds two topologies of the maximum size, escaped.
  constexpr size_t kMaxSize = 64 * kMiB;
  return file_exists(path) ? parse_versioned(read_file(path, kMaxSize), path) : Json();
}

Json load_state_if_intact(const std::string& path) {
  try {
    return load_state(path);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kNewerFormat) throw;
    log::warning("{}; going on without it", error.what());
    return {};
  }
}

void save_state(const std::string& path, const Json& state) {
  if (!state.is_null()) {
    make_folders(parent_folder(path));
    replace_file(path, dump_versioned(state));
  } else if (::unlink(path.c_str()) == 0) {
    sync_folder(parent_folder(path));
  } else if (errno != ENOENT) {
    throw system_error("cannot remove", path);
  }
}

}  // namespace rollway::storage

#include "node/fleet/profile.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "node/runtime/permissions.h"
#include "shared/base/file.h"
#include "shared/base/hash.h"
#include "shared/base/random.h"
#include "shared/base/release.h"

namespace rollway::fleet {
namespace {

// The same for every process on this data folder since the machine booted, and for no copy of the folder.
std::string instance_of(const std::string& data_dir) {
  constexpr const char* kBootId = "/proc/sys/kernel/random/boot_id";
  struct stat folder{};
  if (!file_exists(kBootId) || ::stat(data_dir.c_str(), &folder) != 0) return random_token(8);
  return sha256(fmt::format("{} {} {}", read_file(kBootId, kKiB), folder.st_dev, folder.st_ino))
      .substr(0, 16);
}

// Each allowed folder as it was given, and where it leads.
std::vector<std::string> with_real_paths(const std::vector<std::string>& paths) {
  std::vector<std::string> spellings = paths;
  for (const std::string& path : paths) {
    std::string real(PATH_MAX, '\0');
    if (::realpath(path.c_str(), real.data()) == nullptr) continue;
    real.resize(real.find('\0'));
    if (real != path) spellings.push_back(std::move(real));
  }
  return spellings;
}

}  // namespace

Json make_profile(const Settings& settings, const topology::Catalog& catalog) {
  utsname machine{};
  ::uname(&machine);
  Json components;
  for (const topology::Declaration& declaration : catalog.all()) {
    components.at(topology::name_of(declaration.kind)).push(declaration.type);
  }
  Json labels = Json::object();
  for (const auto& [key, value] : settings.labels) labels.set(key, value);
  return Json::object({
      {"instance", instance_of(settings.data_dir)},
      {"host", static_cast<const char*>(machine.nodename)},
      {"advertise", settings.advertise},
      {"admin", settings.admin},
      {"pid", ::getpid()},
      {"version", release()},
      {"labels", labels},
      {"components", components},
      {"plugins",
       settings.plugin_dir.empty() ? std::vector<std::string>() : list_folder(settings.plugin_dir)},
      {"allow", Json::object({{"exec", settings.allow_exec},
                              {"env", settings.allow_env},
                              {"path", with_real_paths(settings.allow_path)},
                              {"read", with_real_paths(read_only_folders(settings))}})},
  });
}

}  // namespace rollway::fleet

#include "node/fleet/profile.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "node/runtime/permissions.h"
#include "shared/base/address.h"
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

// Each folder as it was given, and with its symbolic links resolved.
std::vector<std::string> with_real_paths(const std::vector<std::string>& paths) {
  std::vector<std::string> spellings = paths;
  for (const std::string& path : paths) {
    std::error_code failure;
    const std::string real = std::filesystem::canonical(path, failure);
    if (!failure && real != path) spellings.push_back(real);
  }
  return spellings;
}

}  // namespace

Profile make_profile(const Settings& settings, const topology::Catalog& catalog) {
  Profile profile{.instance = instance_of(settings.data_dir),
                  .host = host_name(),
                  .advertise = settings.advertise,
                  .admin = settings.admin,
                  .pid = ::getpid(),
                  .version = release(),
                  .labels = settings.labels,
                  .allow = {settings.allow_exec, settings.allow_env, with_real_paths(settings.allow_path),
                            with_real_paths(read_only_folders(settings))}};
  for (const topology::Declaration& declaration : catalog.all())
    profile.components[std::string(topology::name_of(declaration.kind))].push_back(declaration.type);
  if (!settings.plugin_dir.empty()) profile.plugins = list_folder(settings.plugin_dir);
  return profile;
}

}  // namespace rollway::fleet

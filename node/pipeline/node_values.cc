#include "node/pipeline/node_values.h"

#include <fcntl.h>

#include <cstdlib>

#include "node/runtime/prepare_jobs.h"
#include "shared/base/address.h"
#include "shared/base/hash.h"
#include "shared/base/secrets.h"
#include "shared/topology/secret.h"

namespace rollway::pipeline {
namespace {

constexpr size_t kMaxWatchedFileSize = 64 * kMiB;

}  // namespace

std::optional<std::string> NodeValues::resolve(std::string_view scheme, const std::string& name) {
  const Settings& settings = node_->settings;
  if (scheme == "node") return settings.id;
  if (scheme == "label") {
    const auto label = settings.labels.find(name);
    return label == settings.labels.end() ? std::nullopt : std::optional(label->second);
  }
  std::string secret;
  if (scheme == "env") {
    node_->permissions.check_env(name);
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) return std::nullopt;
    secret = value;
  } else {
    const auto read = [&permissions = node_->permissions, name] {
      permissions.check_path(name);
      // The version is taken first, so that the next poll sees a change made during the read.
      std::pair<std::string, std::optional<std::string>> file{file_version(name), std::nullopt};
      if (file_exists(name)) file.second = permissions.read(name, topology::kMaxSecretSize);
      return file;
    };
    const auto [version, text] = node_->resource<PrepareJobs>().use_file("read", name, read);
    versions_[name] = version;
    if (!text) return std::nullopt;
    secret = topology::secret_in(*text, name);
  }
  hide_secret(secret, fmt::format("${{{}:{}}}", scheme, name));
  return secret;
}

void NodeValues::check_files(const topology::Topology& topology) {
  auto& jobs = node_->resource<PrepareJobs>();
  const Permissions& permissions = node_->permissions;
  for (const auto& [option, path] : topology.paths) {
    const auto check = [&permissions, path = path] {
      permissions.check_path(path);
      return true;
    };
    in_option(option, [&, &path = path] { jobs.use_file("check", path, check); });
  }
  for (const auto& [option, path] : topology.watched_files) {
    // Only a Type::large_file() is among the paths too. Its version stands for its content.
    const bool is_large = topology.paths.contains(option);
    const auto sum = [&permissions, is_large, path = path] {
      const std::string version = file_version(path);
      return std::pair(version, checksum(is_large ? version : permissions.read(path, kMaxWatchedFileSize)));
    };
    std::tie(versions_[path], checksums_[option]) =
        in_option(option, [&, &path = path] { return jobs.use_file(is_large ? "stat" : "sum", path, sum); });
  }
}

std::optional<uint64_t> NodeValues::files_checksum() const {
  std::optional<uint64_t> total;
  for (const auto& [option, content] : checksums_) total = checksum(option, total.value_or(0) ^ content);
  return total;
}

void NodeValues::mark_changes(const NodeValues& before, std::vector<topology::Change>& changes) const {
  using enum topology::Change::Action;
  for (const auto& [option, content] : checksums_) {
    const auto old = before.checksums_.find(option);
    if (old == before.checksums_.end() || old->second == content) continue;
    for (topology::Change& change : changes) {
      const std::string prefix = change.path() + ".";
      if (!option.starts_with(prefix) || (change.action != kKept && change.action != kRewired)) continue;
      change.action = option.starts_with(prefix + "interceptors") ? kRewired : kReplaced;
    }
  }
}

interceptors::HostInfo host_info(const Node& node) {
  const auto read = [&node](const std::string& path) {
    return node.permissions.read(path, interceptors::kMaxTableSize);
  };
  const auto open = [&node](const std::string& path) { return node.permissions.open(path, O_RDONLY); };
  return {host_name(), node.settings.plugin_dir, read, node.settings.id, open};
}

}  // namespace rollway::pipeline

#include "controller/model/versions/cache.h"

namespace rollway::model {
namespace {

constexpr size_t kMaxBytes = 16 * kMiB;
// A thousand nodes may run a version that is lost, and an import may bring it back.
constexpr Millis kFailureLife = 5s;

}  // namespace

fleet::VersionRef running_version(const NodeReport& node, const std::string& topology) {
  const Json& status = node.topology(topology);
  return {status["running"].integer(), status["hash"].text()};
}

bool runs(const NodeReport& node, const std::string& topology, const fleet::VersionRef& version) {
  const fleet::VersionRef running = running_version(node, topology);
  return running.number == version.number &&
         (running.hash.empty() || version.hash.empty() || running.hash == version.hash);
}

DocumentPtr DocumentCache::get(const std::string& topology, const fleet::VersionRef& version) {
  const std::string key = fmt::format("{}@{} {}", topology, version.number, version.hash);
  if (const auto found = documents_.find(key); found != documents_.end()) return found->second;
  std::erase_if(failures_, [](const auto& failure) { return since(failure.second.time) > kFailureLife; });
  if (failures_.contains(key)) throw Error(failures_.at(key).error);
  if (bytes_ > kMaxBytes) {
    documents_.clear();
    bytes_ = 0;
  }
  try {
    fleet::VersionRef whole = version;
    if (whole.hash.empty()) whole.hash = store_.read_version(topology, version.number)["hash"].text();
    const auto document = std::make_shared<const Document>(load_version(store_, topology, whole));
    bytes_ += document->text.size();
    return documents_[key] = document;
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    failures_.emplace(key, Failure{error, now()});
    throw;
  }
}

}  // namespace rollway::model

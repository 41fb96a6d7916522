#include "controller/model/versions/cache.h"

namespace rollway::model {
namespace {

constexpr size_t kMaxBytes = 16 * kMiB;
// Failures are cached, since a thousand nodes may run a lost version, but briefly, since it may be restored.
constexpr Millis kFailureLife = 5s;

}  // namespace

DocumentPtr DocumentCache::get(const std::string& topology, const fleet::VersionRef& version) {
  const std::string key = fmt::format("{}@{} {}", topology, version.number, version.hash);
  if (const auto found = documents_.find(key); found != documents_.end()) return found->second;
  std::erase_if(failures_, [](const auto& failure) { return since(failure.second.time) > kFailureLife; });
  if (failures_.contains(key)) throw Error(failures_.at(key).error);
  if (bytes_ > kMaxBytes) {
    documents_.clear();
    bytes_ = 0;
  }
  DocumentPtr document;
  const std::optional<Error> error = fleet::try_read([&] {
    fleet::VersionRef whole = version;
    if (whole.hash.empty()) whole.hash = store_.read_version(topology, version.number).hash;
    document = std::make_shared<const Document>(load_version(store_, topology, whole));
  });
  if (error) throw Error(failures_.emplace(key, Failure{*error, now()}).first->second.error);
  bytes_ += document->text.size();
  return documents_[key] = document;
}

DocumentPtr DocumentCache::running_on(const NodeReport& node, const std::string& topology) {
  DocumentPtr document;
  if (const fleet::VersionRef version = node.running_version(topology))
    fleet::try_read([&] { document = get(topology, version); });
  return document;
}

}  // namespace rollway::model

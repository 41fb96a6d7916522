#include "controller/model/versions/version_store.h"

#include <algorithm>

#include "controller/console/command.h"
#include "controller/model/nodes/configs.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/versioned.h"

namespace rollway::model {
namespace {

constexpr size_t kPart = 384 * kKiB;
constexpr size_t kMaxMessage = 4 * kKiB;

bool is_intact(fleet::Store& store, const std::string& topology, const fleet::VersionRef& version) {
  try {
    store.text(topology, version);
    return true;
  } catch (const Unreachable&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

VersionName VersionName::parse(const std::string& text) {
  const size_t at = text.find('@');
  VersionName name{text.substr(0, at)};
  if (!is_name(name.topology)) {
    throw UsageError("{} cannot be a topology's name; {}", quote(name.topology), kNameRule);
  }
  if (at == std::string::npos) return name;
  std::string_view number = std::string_view(text).substr(at + 1);
  if (number.starts_with('v')) number.remove_prefix(1);
  name.version = console::parse_number(number, "the version in " + quote(text), 1);
  return name;
}

std::vector<int64_t> numbers_in(fleet::Store& store, const std::string& folder) {
  std::vector<int64_t> numbers;
  for (const std::string& name : store.client.list(folder)) {
    const int64_t number = Json::number(name).integer();
    if (number > 0 && std::to_string(number) == name) numbers.push_back(number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

Json read_history(fleet::Store& store, const std::string& topology, const std::string& target) {
  const std::string folder = fleet::layout::history(topology, target);
  std::vector<std::string> paths;
  for (const int64_t number : numbers_in(store, folder))
    paths.push_back(fmt::format("{}/{}", folder, number));
  Json entries = Json::list();
  for (const zookeeper::ZnodePtr& znode : store.client.read_once(paths)) {
    if (Json entry = fleet::readable_record(znode); !entry.is_null())
      entries.push(std::move(entry)).erase("format");
  }
  return entries;
}

void require_topology(fleet::Store& store, const std::string& topology) {
  if (is_name(topology) && !numbers_in(store, fleet::layout::versions(topology)).empty()) return;
  const std::vector<std::string> known = store.client.list(fleet::layout::kTopologies);
  throw Error("the fleet has no topology {}; {}", quote(topology),
              known.empty() ? "store one with rollwayctl publish FILE" : suggest(topology, known));
}

fleet::VersionRef find_version(fleet::Store& store, const VersionName& name) {
  require_topology(store, name.topology);
  const int64_t version =
      name.version != 0 ? name.version : numbers_in(store, fleet::layout::versions(name.topology)).back();
  return {version, store.read_version(name.topology, version)["hash"].text()};
}

Publication publish(fleet::Store& store, const std::string& topology, const std::string& text,
                    const std::string& message, std::optional<int64_t> expected) {
  if (message.size() > kMaxMessage) {
    throw UsageError("--message: it may have at most {}", format_size(kMaxMessage));
  }
  const std::string hash = sha256(text);
  Publication result;
  until_committed(topology, [&] {
    const std::vector<int64_t> versions = numbers_in(store, fleet::layout::versions(topology));
    const int64_t newest = versions.empty() ? 0 : versions.back();
    const Json record =
        fleet::readable_record(store.client.read_once({fleet::layout::version(topology, newest)}).front());
    const bool is_stored = record["hash"].text() == hash && is_intact(store, topology, {newest, hash});
    // Repeating a guarded command that went through is no race.
    const bool is_repeat = is_stored && expected == newest - 1;
    if (expected && *expected != newest && !is_repeat) {
      throw Error(
          "the newest version of {0} is {1}, not {2}; see what has changed with rollwayctl history {0}",
          topology, newest, *expected);
    }
    result = {{is_stored ? newest : newest + 1, hash}, !is_stored};
    const Json about =
        Json::object({{"author", console::author()}, {"time", epoch_millis()}, {"message", message}});
    return is_stored || store.client.commit({stage_version(store, topology, newest + 1, text, about)});
  });
  return result;
}

zookeeper::Operation stage_version(fleet::Store& store, const std::string& topology, int64_t version,
                                   const std::string& text, Json record) {
  const std::string hash = sha256(text);
  store.ensure(fleet::layout::versions(topology));
  record.set("hash", hash);
  record.set("size", text.size());
  if (Json(text).dump().size() <= kPart) {
    record.set("text", text);
  } else {
    store.ensure(fleet::layout::parts(topology));
    const auto parts = static_cast<int64_t>((text.size() + kPart - 1) / kPart);
    for (int64_t n = 0; n < parts; ++n) {
      const std::string path = fleet::layout::part(topology, hash, n);
      store.client.commit(
          {store.put(path, store.client.read_once({path}).front(), text.substr(n * kPart, kPart))});
    }
    record.set("parts", parts);
  }
  return store.create(fleet::layout::version(topology, version), dump_versioned(record));
}

}  // namespace rollway::model

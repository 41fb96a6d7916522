#include "node/fleet/view.h"

#include <algorithm>

namespace rollway::fleet {
namespace {

// The most status writes a second that observers may cause, across the fleet.
constexpr int64_t kObservedWrites = 200;
constexpr Millis kFastestStatus = 500ms;
// Their answers share the status record.
constexpr size_t kMaxExplainPaths = 4;

// The readable records in a folder, each with the transaction that wrote it.
std::vector<std::pair<Json, int64_t>> records_in(Store& store, const std::string& folder) {
  std::vector<std::pair<Json, int64_t>> records;
  for (const zookeeper::ZnodePtr& znode :
       store.client.read_each(layout::under(folder, store.client.list(folder)))) {
    if (Json record = readable_record(znode); !record.is_null()) {
      records.emplace_back(std::move(record), znode->change);
    }
  }
  return records;
}

void read_config(Store& store, const std::string& id, View& view) {
  const zookeeper::ZnodePtr znode = store.client.read(layout::config(id));
  try {
    if (znode) view.config = parse_config(znode->data, store.client.absolute(layout::config(id)));
  } catch (const Error& error) {
    view.config_problem = error.what();
  }
}

void read_observers(Store& store, const std::string& id, View& view) {
  int64_t observed = 0;
  for (const auto& [observer, change] : records_in(store, layout::kObservers)) {
    const std::vector<std::string> ids = observer["nodes"].texts();
    observed += observer["count"].integer();
    if (observer.has("nodes") && std::find(ids.begin(), ids.end(), id) == ids.end()) continue;
    view.observation = std::max(view.observation, change);
    if (observer.has("explain") && view.explain_paths.size() < kMaxExplainPaths) {
      view.explain_paths.insert(observer["explain"].text());
    }
  }
  if (view.observation == 0) return;
  view.observed_every = std::max(kFastestStatus, Millis(1000 * observed / kObservedWrites));
}

void read_listeners(Store& store, const std::string& topology, View& view) {
  auto& sources = view.listeners[topology];
  for (const auto& [listener, change] : records_in(store, layout::listeners(topology))) {
    for (const JsonMember& source : listener["sources"].members()) {
      sources[source.key].insert(source.value.text());
    }
  }
}

}  // namespace

View read_view(Store& store, const std::string& id, const std::set<std::string>& followed) {
  for (;;) {
    const uint64_t seen = store.client.changes();
    View view{store.client.session(), store.access(), store.all_targets()};
    read_config(store, id, view);
    read_observers(store, id, view);
    for (const std::string& topology : followed) read_listeners(store, topology, view);
    if (store.client.changes() == seen) return view;
  }
}

}  // namespace rollway::fleet

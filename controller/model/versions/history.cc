#include "controller/model/versions/history.h"

#include <algorithm>

#include "controller/model/versions/version_store.h"

namespace rollway::model {

Json about_version(int64_t version, Json record) {
  for (const char* key : {"format", "text", "parts"}) record.erase(key);
  record.set("version", version);
  return record;
}

Json target_history(fleet::Store& store, const std::string& name, const std::string& only) {
  Json events = Json::list();
  for (const std::string& target : store.client.list(fleet::layout::targets(name))) {
    if (!only.empty() && target != only) continue;
    Json entries = read_history(store, name, target);
    for (Json& entry : entries.items()) {
      entry.set("target", target);
      events.push(std::move(entry));
    }
  }
  return events;
}

void sort_by_time(Json& list) {
  std::stable_sort(list.items().begin(), list.items().end(),
                   [](const Json& a, const Json& b) { return a["time"].integer() < b["time"].integer(); });
}

}  // namespace rollway::model

#include "node/sources/files/positions/take_over.h"

#include <algorithm>
#include <cstdlib>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/json/json.h"

namespace rollway::sources::files {
namespace {

using Entry = TakeOver::Entry;
using Entries = std::map<std::string, Entry>;

constexpr size_t kMaxRegistrySize = 256 * kMiB;

uint64_t whole(const std::string& digits) { return std::strtoull(digits.c_str(), nullptr, 10); }

// A filestream key ends in its identity: "native::INODE-DEVICE", "fingerprint::HEX" or "path::PATH".
Entry filestream_entry(const std::string& key, const Json& value) {
  Entry entry{value["meta"]["source"].text()};
  entry.offset = whole(value["cursor"]["offset"].text());
  constexpr std::string_view kFingerprint = "::fingerprint::";
  if (const size_t at = key.find(kFingerprint); at != std::string::npos) {
    entry.sha256 = key.substr(at + kFingerprint.size(), 64);
  } else if (key.find("::path::") == std::string::npos) {
    const std::vector<std::string> numbers = split(key.substr(key.rfind(':') + 1), '-');
    entry.inode = numbers.empty() ? 0 : whole(numbers[0]);
    entry.device = numbers.size() < 2 ? 0 : whole(numbers[1]);
  }
  return entry;
}

void add(const std::string& key, const Json& value, Entries& entries) {
  if (value.has("pos")) {
    entries[key] = {value["file"].text(), whole(value["inode"].text()), 0, "", whole(value["pos"].text())};
  } else if (value.has("FileStateOS")) {
    const Json& state = value["FileStateOS"];
    entries[key] = {value["source"].text(), whole(state["inode"].text()), whole(state["device"].text()), "",
                    whole(value["offset"].text())};
  } else if (key.starts_with("filestream::") && value["ttl"].text() != "0") {
    entries[key] = filestream_entry(key, value);
  } else {
    entries.erase(key);
  }
}

void add_list(const std::string& path, const Permissions& permissions, Entries& entries) {
  const std::string text = permissions.read(path, kMaxRegistrySize);
  // Flume leaves its file empty until it has read something.
  if (trim(text).empty()) return;
  try {
    const Json list = Json::parse(text);
    if (!list.is_list()) throw Error("it does not hold a list");
    for (const Json& value : list.items())
      add(value.has("_key") ? value["_key"].text() : std::to_string(entries.size()), value, entries);
  } catch (const Error& error) {
    throw Error("{} is neither Flume's position file nor Filebeat's registry: {}", path, error.what());
  }
}

// Pairs of lines, an operation and its subject. As in Filebeat, it ends at damage or at a gap in the ids.
void replay(std::string_view log, uint64_t last_id, Entries& entries) {
  const std::vector<std::string> lines = split(log, '\n');
  for (size_t i = 0; i + 1 < lines.size(); i += 2) {
    Json operation;
    Json subject;
    try {
      operation = Json::parse(lines[i]);
      subject = Json::parse(lines[i + 1]);
    } catch (const Error&) {
      return;
    }
    const uint64_t id = whole(operation["id"].text());
    if (id <= last_id) continue;
    if (id != ++last_id) return;
    add(subject["k"].text(), operation["op"].text() == "set" ? subject["v"] : Json(), entries);
  }
}

void add_registry(const std::string& path, const Permissions& permissions, Entries& entries) {
  if (stat_file(path)) {
    if (path.ends_with("/log.json")) return add_registry(parent_folder(path), permissions, entries);
    return add_list(path, permissions, entries);
  }
  if (!file_exists(path + "/log.json")) {
    for (const char* inner : {"/data.json", "/registry", "/filebeat"}) {
      if (file_exists(path + inner)) return add_registry(path + inner, permissions, entries);
    }
    return;
  }
  uint64_t snapshot = 0;
  for (const std::string& name : list_folder(path)) {
    if (name == fmt::format("{}.json", whole(name))) snapshot = std::max(snapshot, whole(name));
  }
  if (snapshot > 0) add_list(fmt::format("{}/{}.json", path, snapshot), permissions, entries);
  replay(permissions.read(path + "/log.json", kMaxRegistrySize), snapshot, entries);
}

}  // namespace

TakeOver::TakeOver(const std::string& path, const Permissions& permissions) {
  add_registry(path, permissions, entries_);
}

std::optional<uint64_t> TakeOver::offset_of(const std::string& glob_path, const std::string& path,
                                            OpenFile& handle) const {
  constexpr size_t kHashedSize = 1024;
  const FileStat& stat = handle.stat();
  const std::string hash = sha256(handle.read(0, kHashedSize));
  const std::string folder = parent_folder(path) + "/";
  std::optional<uint64_t> offset;
  for (const auto& [key, entry] : entries_) {
    const bool has_path = entry.path == glob_path || entry.path == path;
    bool is_same_file = has_path;
    if (!entry.sha256.empty()) {
      is_same_file = entry.sha256 == hash;
    } else if (entry.inode != 0) {
      // Flume keeps no device number, and Filebeat's may have changed with a reboot.
      is_same_file = entry.inode == stat.inode &&
                     (has_path || entry.device == stat.device || entry.path.starts_with(folder));
    }
    // An offset past the end belongs to what the file held before a truncation.
    if (is_same_file || has_path)
      offset =
          std::max(offset.value_or(0), is_same_file && entry.offset <= handle.length() ? entry.offset : 0);
  }
  return offset;
}

}  // namespace rollway::sources::files

#include "node/sources/files/positions/journal.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "shared/base/hash.h"
#include "shared/json/record.h"

namespace rollway::sources::files {
namespace {

constexpr int kFormat = 1;

// The line that comes before a source's files. A file's line has unsigned 64-bit numbers, which a record
// cannot hold.
struct SourceLine {
  std::string topology;
  std::string source;
  std::vector<std::string> patterns;
  int64_t since = 0;
  int64_t scanned = 0;
  std::vector<int64_t> forget;
  ROLLWAY_RECORD((topology, source, patterns, since, scanned), (forget))
};

void end_frame(std::string& text, size_t start) {
  text += fmt::format("={:016x}\n", checksum(std::string_view(text).substr(start)));
}

// JSON strings hold only UTF-8, and a path may be any bytes.
std::string encode_path(std::string_view path) {
  std::string text = "\"";
  for (const char letter : path) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '%' && letter != '"' && letter != '\\';
    text += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<uint8_t>(letter));
  }
  return text + '"';
}

std::string decode_path(const Json& encoded) {
  const std::string& text = encoded.text();
  std::string path;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%';
    path += is_escape ? static_cast<char>(std::strtol(text.substr(i + 1, 2).c_str(), nullptr, 16)) : text[i];
    i += is_escape ? 2 : 0;
  }
  return path;
}

void encode_position(const Position& file, std::string& text) {
  const auto& [head, last] = file.fingerprint;
  text += fmt::format(R"({{"file":{},"label":{})", file.number, encode_path(file.glob_path));
  if (file.live_path != file.glob_path) text += R"(,"home":)" + encode_path(file.live_path);
  if (file.path != file.live_path) text += R"(,"path":)" + encode_path(file.path);
  text += fmt::format(R"(,"offset":{},"marks":[{},{}],"length":{},"head":[{},{},{}],"last":[{},{},{}])",
                      file.committed.offset, file.committed.marks[0], file.committed.marks[1], file.length,
                      head.at, head.size, head.hash, last.at, last.size, last.hash);
  text +=
      fmt::format(R"(,"stat":[{},{},{},{},{}],"origin":{},"generation":{},"times":[{},{},{}])",
                  file.stat.device, file.stat.inode, file.stat.size, file.stat.modified, file.stat.created,
                  file.origin, file.generation, file.followed_since, file.first_seen, file.missing_since);
  for (const Gap& gap : file.gaps)
    text += fmt::format("{}[{},{}]", &gap == &file.gaps.front() ? R"(,"gaps":[)" : ",", gap.from, gap.to);
  if (!file.gaps.empty()) text += ']';
  if (file.copy) text += fmt::format(R"(,"copy":{})", file.copy->number);
  if (file.skip != Skip::kNone) text += fmt::format(R"(,"skip":{})", static_cast<int>(file.skip));
  if (file.has_vanished) text += R"(,"vanished":true)";
  text += "}\n";
}

uint64_t whole(const Json& number) { return std::strtoull(number.text().c_str(), nullptr, 10); }
uint64_t item(const Json& list, size_t index) {
  return index < list.items().size() ? whole(list.items()[index]) : 0;
}
Fingerprint::Span span_of(const Json& list) { return {item(list, 0), item(list, 1), item(list, 2)}; }

std::unique_ptr<TrackedFile> decode_position(const Json& line) {
  auto file = std::make_unique<TrackedFile>();
  file->number = whole(line["file"]);
  file->glob_path = decode_path(line["label"]);
  file->live_path = line.has("home") ? decode_path(line["home"]) : file->glob_path;
  file->path = line.has("path") ? decode_path(line["path"]) : file->live_path;
  file->committed = file->emitted = {whole(line["offset"]), {item(line["marks"], 0), item(line["marks"], 1)}};
  file->length = whole(line["length"]);
  file->fingerprint = {span_of(line["head"]), span_of(line["last"])};
  const Json& stat = line["stat"];
  file->stat = {item(stat, 0), item(stat, 1), item(stat, 2), static_cast<int64_t>(item(stat, 3)),
                static_cast<int64_t>(item(stat, 4))};
  file->origin = whole(line["origin"]);
  file->generation = whole(line["generation"]);
  file->followed_since = static_cast<int64_t>(item(line["times"], 0));
  file->first_seen = static_cast<int64_t>(item(line["times"], 1));
  file->missing_since = static_cast<int64_t>(item(line["times"], 2));
  for (const Json& gap : line["gaps"].items()) {
    if (item(gap, 0) < item(gap, 1)) file->gaps.push_back({item(gap, 0), item(gap, 1), item(gap, 0)});
  }
  if (line.has("copy")) file->copy = std::make_shared<SavedCopy>(SavedCopy{whole(line["copy"])});
  if (const uint64_t skip = whole(line["skip"]); skip <= static_cast<uint64_t>(Skip::kOwnOutput))
    file->skip = static_cast<Skip>(skip);
  file->has_vanished = line["vanished"].flag();
  file->may_have_grown =
      !file->is_missing() && file->skip == Skip::kNone && (!file->is_rotated() || file->lag() > 0);
  return file;
}

void encode_source(SourceFiles& source, bool is_snapshot, std::string& text) {
  bool is_needed = is_snapshot || source.is_unsaved || !source.forgotten.empty();
  for (const auto& file : source.files) {
    file->commit_acknowledged();
    is_needed = is_needed || file->is_unsaved;
  }
  if (!is_needed) return;
  SourceLine line{source.topology, source.name, source.patterns, source.since, source.scanned};
  if (!is_snapshot) line.forget.assign(source.forgotten.begin(), source.forgotten.end());
  text += to_json(line).dump() + "\n";
  for (const auto& file : source.files) {
    if (!file->is_forgotten && (is_snapshot || file->is_unsaved)) encode_position(*file, text);
    file->is_unsaved = false;
  }
  source.is_unsaved = false;
  source.forgotten.clear();
}

// Takes a frame off the front, and returns its lines if they match their checksum.
std::optional<std::string_view> take_frame(std::string_view& text) {
  constexpr size_t kEndSize = 18;
  const size_t end = text.starts_with('=') ? 0 : text.find("\n=") + 1;
  const std::string_view lines = text.substr(0, end);
  if (text.substr(end, kEndSize) != fmt::format("={:016x}\n", checksum(lines))) return std::nullopt;
  text.remove_prefix(end + kEndSize);
  return lines;
}

// Applies the frames' lines in order. A file's line replaces any earlier one with its number.
std::list<SourceFiles> replay(std::string_view lines) {
  std::list<SourceFiles> sources;
  std::map<std::pair<std::string, std::string>, SourceFiles*> by_name;
  std::map<uint64_t, std::pair<SourceFiles*, std::unique_ptr<TrackedFile>>> files;
  SourceFiles* current = nullptr;
  for (size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1)) {
    const Json json = Json::parse(lines.substr(0, end));
    if (json.has("file")) {
      if (current != nullptr) files[whole(json["file"])] = {current, decode_position(json)};
      continue;
    }
    auto line = from_json<SourceLine>(json);
    SourceFiles*& named = by_name[{line.topology, line.source}];
    if (named == nullptr) named = &sources.emplace_back(SourceFiles{line.topology, line.source});
    current = named;
    current->patterns = std::move(line.patterns);
    current->since = line.since;
    current->scanned = line.scanned;
    for (const int64_t number : line.forget) files.erase(number);
  }
  for (auto& [number, owned] : files) owned.first->files.push_back(std::move(owned.second));
  // If no scan's time was stored, use the latest modification time.
  for (SourceFiles& source : sources) {
    if (source.scanned != 0) continue;
    for (const auto& file : source.files) source.scanned = std::max(source.scanned, file->stat.modified);
  }
  return sources;
}

}  // namespace

std::string encode_snapshot(std::list<SourceFiles>& sources) {
  std::string text = fmt::format("{{\"format\":{}}}\n", kFormat);
  end_frame(text, 0);
  const size_t start = text.size();
  for (SourceFiles& source : sources) encode_source(source, true, text);
  end_frame(text, start);
  return text;
}

std::string encode_changes(std::list<SourceFiles>& sources) {
  std::string text;
  for (SourceFiles& source : sources) encode_source(source, false, text);
  if (!text.empty()) end_frame(text, 0);
  return text;
}

DecodedJournal decode_journal(std::string_view text) {
  DecodedJournal decoded;
  std::string intact_lines;
  if (const auto header = take_frame(text)) {
    if (const int64_t format = Json::parse(*header)["format"].integer(); format != kFormat) {
      throw NewerFormat(
          "it has format {}, and this release reads {}; run the newer release, or move the file away", format,
          kFormat);
    }
    while (const auto lines = take_frame(text)) {
      intact_lines += *lines;
      decoded.has_snapshot = true;
    }
  }
  decoded.sources = replay(intact_lines);
  decoded.ignored_bytes = text.size();
  return decoded;
}

}  // namespace rollway::sources::files

#include "node/sources/files/scanning/file_scanner.h"

#include <algorithm>
#include <unordered_map>

#include "node/sources/files/scanning/scan.h"

namespace rollway::sources::files {
namespace {

void link_generations(const std::vector<TrackedFile*>& files) {
  std::unordered_map<std::string_view, std::vector<TrackedFile*>> logs;
  for (TrackedFile* file : files) {
    file->run.older = file->run.younger = nullptr;
    file->run.is_held = false;
    if (file->is_rotated() && !file->is_forgotten && file->skip == Skip::kNone)
      logs[file->glob_path].push_back(file);
  }
  for (auto& [path, generations] : logs) std::ranges::sort(generations, {}, &TrackedFile::generation);
  for (TrackedFile* file : files) {
    if (!file->is_rotated() && !file->is_forgotten && logs.contains(file->glob_path))
      logs[file->glob_path].push_back(file);
  }
  for (const auto& [path, generations] : logs) {
    for (size_t i = 1; i < generations.size(); ++i) {
      generations[i]->run.older = generations[i - 1];
      generations[i - 1]->run.younger = generations[i];
    }
  }
}

}  // namespace

ScanResult FileScanner::run(SourceFiles& source, const Folders::Watch& watch) {
  std::optional<Scan> scan(std::in_place, *this, source, watch);
  if (!locate_tracked_files(*scan, true)) locate_tracked_files(scan.emplace(*this, source, watch), false);
  admit_new_files(*scan, copies_);
  // Admission needed this flag to find the generations that came after a vanished file.
  for (TrackedFile* file : scan->recovered) file->has_vanished = false;
  if (!scan->has_postponed_rotation && !scan->is_racing) source.scanned = scan->time;
  link_generations(scan->files);
  hold_if_rotating(*scan);

  ScanResult& result = scan->result;
  result.needs_rescan = result.needs_rescan || scan->is_racing;
  for (TrackedFile* file : scan->files) {
    if (!file->is_rotated() && file->first_seen != 0 && !result.needs_rescan) file->is_order_unsure = false;
  }
  if (std::exchange(is_first_, false) && source.patterns != options_.patterns) {
    source.patterns = options_.patterns;
    source.since = epoch_nanos();
    source.is_unsaved = true;
  }
  return std::move(result);
}

// A listing from the middle of a rotation may lack a generation. To keep lines in order, the files that have
// not started wait for a scan during which their folders do not change. They stay open meanwhile.
void FileScanner::hold_if_rotating(Scan& scan) {
  constexpr int kMaxHolds = 20;
  std::vector<TrackedFile*> waiting;
  std::set<std::string> folders;
  for (TrackedFile* file : scan.files) {
    const bool has_rotations = file->run.older != nullptr || file->run.younger != nullptr;
    if (!has_rotations || file->read_offset() > 0 || !file->is_reachable()) continue;
    waiting.push_back(file);
    folders.insert(parent_folder(file->live_path));
    if (file->run.older != nullptr) folders.insert(parent_folder(file->run.older->rotated_path()));
  }
  const bool has_changed =
      std::ranges::any_of(folders, std::bind_front(&Folders::has_changed, &scan.folders));
  holds_ = !waiting.empty() && (has_changed || scan.is_racing || scan.awaits_rotation) ? holds_ + 1 : 0;
  if (holds_ == 0 || holds_ > kMaxHolds || options_.is_once) return;
  for (TrackedFile* file : waiting) file->run.is_held = true;
  scan.result.needs_rescan = true;
}

std::optional<status::FileExplanation> FileScanner::explain(const std::string& glob_path) const {
  const auto pattern = std::ranges::find_if(
      options_.patterns, [&](const std::string& one) { return Glob({one}).matches(glob_path); });
  if (pattern == options_.patterns.end()) return {};
  status::FileExplanation answer{*pattern};
  if (!options_.accepts(glob_path)) answer.excluded_by = "the source's regexes";
  for (const std::string& exclude : options_.excludes) {
    if (Glob({}, {exclude}).excludes(glob_path)) answer.excluded_by = exclude;
  }
  return answer;
}

}  // namespace rollway::sources::files

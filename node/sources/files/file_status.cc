#include "node/sources/files/file_status.h"

#include <algorithm>
#include <tuple>

namespace rollway::sources::files {
namespace {

constexpr size_t kMaxListed = 200;
constexpr size_t kMaxListedVanished = 10;
// How long a vanished file counts as trouble. It stays listed for a day.
constexpr Nanos kVanishedTroubleTime = 15min;

bool is_shown(const TrackedFile& file) {
  return !file.run.is_inactive && !file.is_forgotten && file.skip != Skip::kOldRotation &&
         (file.is_reachable() || file.lag() > 0);
}

void report_vanished(const SourceFiles& source, status::Source& status) {
  status.vanished_files = source.vanished_files;
  std::vector<const TrackedFile*> files;
  for (const auto& file : source.files) {
    if (file->has_vanished && !file->is_forgotten && !file->run.is_inactive) files.push_back(file.get());
  }
  if (files.empty()) return;
  std::ranges::stable_sort(files, std::greater(), &TrackedFile::missing_since);
  files.resize(std::min(files.size(), kMaxListedVanished));
  for (const TrackedFile* file : files)
    status.vanished.push_back({file->path, file->missing_since / 1'000'000});
  if (!status.trouble && age_of(files.front()->missing_since) < kVanishedTroubleTime)
    status.trouble = describe_vanished(*files.front());
}

bool has_trouble(const TrackedFile& file) {
  return file.run.trouble || (file.skip == Skip::kOwnOutput && !file.is_rotated());
}

status::File describe(TrackedFile& file) {
  file.commit_acknowledged();
  status::File entry{file.shown_path(), file.length, std::min(file.read_offset(), file.length),
                     file.committed.offset, file.lag()};
  if (file.is_missing()) {
    entry.deleted = true;
  } else if (file.is_rotated()) {
    entry.rotated_to = file.path;
  }
  if (has_trouble(file)) entry.trouble = file.run.trouble.value_or(describe_own_output(file));
  return entry;
}

}  // namespace

void report_files(const SourceFiles& source, const ScanResult& scan, status::Source& status) {
  std::vector<TrackedFile*> files;
  uint64_t lag = 0;
  size_t troubled = scan.troubles.size();
  for (const auto& file : source.files) {
    if (!is_shown(*file)) continue;
    files.push_back(file.get());
    lag += file->lag();
    troubled += has_trouble(*file) ? 1 : 0;
  }
  const auto listed = files.begin() + static_cast<ptrdiff_t>(std::min(files.size(), kMaxListed));
  std::ranges::partial_sort(files, listed, std::greater(), [](const TrackedFile* file) {
    return std::tuple(has_trouble(*file), file->lag(), file->stat.modified, file->number);
  });

  std::vector<status::File>& list = status.files.emplace();
  for (const auto& [path, trouble] : scan.troubles) {
    if (list.size() < kMaxListed) list.push_back({.path = path, .trouble = trouble});
  }
  std::for_each(files.begin(), listed, [&](TrackedFile* file) { list.push_back(describe(*file)); });

  if (troubled > 0) {
    const std::string first = list.front().trouble.value_or("");
    status.trouble = troubled == 1 ? first : fmt::format("{} (and {} more)", first, troubled - 1);
  }
  status.file_count = files.size();
  status.lag = lag;
  status.lost_bytes = source.lost_bytes;
  status.lost = source.losses;
  report_vanished(source, status);
}

std::optional<status::FileExplanation> explain_file(const SourceFiles& source, const FileScanner& scanner,
                                                    const ScanResult& scan, const std::string& path) {
  std::vector<status::File> files;
  std::string glob_path = path;
  bool has_vanished = false;
  for (const auto& file : source.files) {
    if (file->glob_path != path && file->path != path) continue;
    has_vanished = has_vanished || (file->has_vanished && !file->is_forgotten);
    if (!is_shown(*file)) continue;
    files.push_back(describe(*file));
    glob_path = file->glob_path;
  }
  std::optional<status::FileExplanation> answer = scanner.explain(glob_path);
  if (!answer || answer->excluded_by) return answer;
  if (const auto trouble = scan.troubles.find(path); trouble != scan.troubles.end()) {
    answer->skipped = trouble->second;
  } else if (scan.postponed.contains(path)) {
    answer->skipped = "it is empty, unfinished, or a copy of a file that is being read";
  } else if (files.empty()) {
    answer->skipped = file_exists(path) ? "no scan has found it yet, or it is read under another path"
                                        : "it does not exist";
  }
  for (const status::LostBytes& loss : source.losses) {
    if (loss.path == glob_path) answer->lost += loss.bytes;
  }
  answer->vanished = has_vanished;
  answer->files = std::move(files);
  return answer;
}

std::string describe_vanished(const TrackedFile& file) {
  return file.path +
         " was removed or truncated while it was not watched, and no rotation of it was found, so its last "
         "lines may be lost; if it was moved to another folder, name that in rotated_paths";
}

std::string describe_own_output(const TrackedFile& file) {
  return file.shown_path() +
         " is not read, since a sink writes this source's own events to it; exclude it, or change the sink's "
         "path";
}

}  // namespace rollway::sources::files

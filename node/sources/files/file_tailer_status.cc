#include <algorithm>

#include "node/sources/files/feedback.h"
#include "node/sources/files/file_tailer.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kMaxListed = 200;
constexpr size_t kMaxListedVanished = 10;
// How long a vanished file counts as trouble. It stays listed for a day.
constexpr std::chrono::nanoseconds kVanishedTrouble = 15min;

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
  if (!status.trouble && epoch_nanos() - files.front()->missing_since < kVanishedTrouble.count())
    status.trouble = describe_vanished(*files.front());
}

bool has_trouble(const TrackedFile& file) {
  return !file.run.trouble.empty() || (file.skip == Skip::kOwnOutput && file.generation == 0);
}

status::File describe(TrackedFile& file) {
  file.commit_acknowledged();
  status::File entry{file.shown_path(), file.length, std::min(file.read_offset(), file.length),
                     file.committed.offset, file.lag()};
  if (file.missing_since != 0) {
    entry.deleted = true;
  } else if (file.generation != 0) {
    entry.rotated_to = file.path;
  }
  if (has_trouble(file))
    entry.trouble = file.run.trouble.empty() ? describe_own_output(file) : file.run.trouble;
  return entry;
}

}  // namespace

void FileTailer::report(status::Source& status) const {
  if (source_ == nullptr) return;
  std::vector<TrackedFile*> files;
  uint64_t lag = 0;
  size_t troubled = found_.troubles.size();
  for (const auto& file : source_->files) {
    if (!is_shown(*file)) continue;
    files.push_back(file.get());
    lag += file->lag();
    troubled += has_trouble(*file) ? 1 : 0;
  }
  const auto listed = files.begin() + static_cast<ptrdiff_t>(std::min(files.size(), kMaxListed));
  std::partial_sort(files.begin(), listed, files.end(), [](const TrackedFile* a, const TrackedFile* b) {
    const auto rank = [](const TrackedFile* file) {
      return std::tuple(has_trouble(*file), file->lag(), file->stat.modified, file->number);
    };
    return rank(a) > rank(b);
  });

  std::vector<status::File>& list = status.files.emplace();
  for (const auto& [path, trouble] : found_.troubles) {
    if (list.size() < kMaxListed) list.push_back({.path = path, .trouble = trouble});
  }
  std::for_each(files.begin(), listed, [&](TrackedFile* file) { list.push_back(describe(*file)); });

  if (troubled > 0) {
    const std::string first = list.front().trouble.value_or("");
    status.trouble = troubled == 1 ? first : fmt::format("{} (and {} more)", first, troubled - 1);
  } else if (!watch_trouble_.empty()) {
    status.trouble = watch_trouble_;
  }
  status.file_count = files.size();
  status.lag = lag;
  status.lost_bytes = source_->lost_bytes;
  for (const SourceFiles::Loss& loss : source_->losses) {
    status.lost.push_back({loss.path, static_cast<int64_t>(loss.bytes)});
  }
  report_vanished(*source_, status);
  reading_.report(status);
}

std::optional<status::FileExplanation> FileTailer::explain(const std::string& path) const {
  if (source_ == nullptr) return {};
  std::vector<status::File> files;
  std::string glob_path = path;
  bool has_vanished = false;
  for (const auto& file : source_->files) {
    if (file->glob_path != path && file->path != path) continue;
    has_vanished = has_vanished || (file->has_vanished && !file->is_forgotten);
    if (!is_shown(*file)) continue;
    files.push_back(describe(*file));
    glob_path = file->glob_path;
  }
  const std::optional<status::FileExplanation> matched = scanner_.explain(glob_path);
  if (!matched || matched->excluded_by) return matched;
  status::FileExplanation answer = *matched;
  if (const auto trouble = found_.troubles.find(path); trouble != found_.troubles.end()) {
    answer.skipped = trouble->second;
  } else if (found_.awaited.contains(path)) {
    answer.skipped = "it is empty, unfinished, or a copy of a file that is being read";
  } else if (files.empty()) {
    answer.skipped =
        file_exists(path) ? "it is not found yet, or is read under another path" : "it does not exist";
  }
  for (const SourceFiles::Loss& loss : source_->losses) {
    if (loss.path == glob_path) answer.lost += loss.bytes;
  }
  answer.vanished = has_vanished;
  answer.files = std::move(files);
  return answer;
}

}  // namespace rollway::sources::files

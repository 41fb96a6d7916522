#include "node/sources/files/feedback.h"

#include <algorithm>
#include <map>
#include <set>

namespace rollway::sources::files {

bool is_fed_by(const SourceFiles& source, TrackedFile& file, const std::list<SourceFiles>& all,
               const OutputFiles& outputs) {
  const OutputFiles::Writes writes = outputs.writes_to(file.stat, file.path);
  if (std::exchange(file.run.output_version, writes.version) == writes.version) return false;

  std::set<uint64_t> origins(writes.origins.begin(), writes.origins.end());
  std::set<const SourceFiles*> upstream;
  for (bool has_found_more = !origins.empty(); std::exchange(has_found_more, false);) {
    for (const SourceFiles& other : all) {
      const auto is_origin = [&](const auto& one) { return origins.contains(one->origin); };
      if (upstream.contains(&other) || std::ranges::none_of(other.files, is_origin)) continue;
      if (&other == &source) return true;
      upstream.insert(&other);
      has_found_more = true;
      for (const auto& read : other.files) {
        if (read->skip != Skip::kNone) continue;
        for (const uint64_t origin : outputs.writes_to(read->stat, read->path).origins)
          origins.insert(origin);
      }
    }
  }
  return false;
}

void mark_later_output(SourceFiles& source) {
  const auto is_output = [](const auto& file) { return file->skip == Skip::kOwnOutput; };
  if (std::ranges::none_of(source.files, is_output)) return;
  std::map<std::string_view, const TrackedFile*> last_checked;
  for (const auto& file : source.files) {
    if (!is_output(file) && file->read_offset() == 0) continue;
    const TrackedFile*& last = last_checked[file->glob_path];
    if (last == nullptr || file->rank() > last->rank()) last = file.get();
  }
  for (const auto& file : source.files) {
    const TrackedFile* last = last_checked[file->glob_path];
    if (last == nullptr || !is_output(last) || file->rank() <= last->rank()) continue;
    file->skip = Skip::kOwnOutput;
    file->is_unsaved = true;
  }
}

}  // namespace rollway::sources::files

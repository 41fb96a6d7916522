#include "node/sources/files/feedback.h"

#include <algorithm>
#include <set>

namespace rollway::sources::files {
namespace {

// The caller must hold no source's lock.
bool leads_back_to(const SourceFiles& source, std::set<uint64_t> origins,
                   const std::vector<SourceFiles*>& all, const OutputFiles& outputs) {
  std::set<const SourceFiles*> upstream;
  for (bool has_found_more = !origins.empty(); std::exchange(has_found_more, false);) {
    for (SourceFiles* other : all) {
      if (upstream.contains(other)) continue;
      bool is_upstream = false;
      other->visit_files(
          [&](const TrackedFile& file) { is_upstream = is_upstream || origins.contains(file.origin); });
      if (!is_upstream) continue;
      if (other == &source) return true;
      upstream.insert(other);
      has_found_more = true;
      other->visit_files([&](const TrackedFile& file) {
        if (file.skip != Skip::kNone) return;
        for (const uint64_t origin : outputs.writes_to(file.stat, file.path()).origins)
          origins.insert(origin);
      });
    }
  }
  return false;
}

}  // namespace

bool is_fed_by(const SourceFiles& source, TrackedFile& file, const Positions& positions,
               const OutputFiles& outputs) {
  const OutputFiles::Writes writes = outputs.writes_to(file.stat, file.path());
  if (file.activity().output_version == writes.version) return false;
  file.edit_activity().output_version = writes.version;
  return blocking({}, [&] {
    return leads_back_to(source, {writes.origins.begin(), writes.origins.end()}, positions.sources(),
                         outputs);
  });
}

void mark_later_output(SourceFiles& source) {
  const auto is_output = [](const TrackedFile* file) { return file->skip == Skip::kOwnOutput; };
  std::set<std::string> logs;
  for (const auto& file : source.files) {
    if (is_output(file.get())) logs.insert(file->glob_path());
  }
  for (const std::string& glob_path : logs) {
    std::vector<TrackedFile*> generations = source.named(glob_path);
    std::erase_if(generations, [&](const TrackedFile* file) { return file->glob_path() != glob_path; });
    std::ranges::sort(generations, std::less(), &TrackedFile::rank);
    bool follows_output = false;
    for (TrackedFile* file : generations) {
      if (is_output(file) || file->read_offset() > 0) {
        follows_output = is_output(file);
      } else if (follows_output) {
        file->skip = Skip::kOwnOutput;
        file->mark_unsaved();
      }
    }
  }
}

}  // namespace rollway::sources::files

#include <algorithm>

#include "node/survey/pass.h"
#include "node/survey/rotation.h"
#include "shared/base/log.h"

namespace rollway {
namespace {

using Likeness = Fingerprint::Likeness;
using Nanos = std::chrono::nanoseconds;

// How long a missing file is expected under an unrelated name; and how long it is remembered at all, which
// is longer if its folder is gone too, as with a volume that is mounted late.
constexpr Nanos kMoveWindow = 10s;
constexpr Nanos kMemory = 1min;
constexpr Nanos kLongMemory = 24h;
constexpr size_t kMostBlindComparisons = 10'000;

}  // namespace

bool Survey::Pass::locate(TrackedFile& file) {
  Sighting* sighting = find(file.stamp);
  if (sighting == nullptr && coverage_.rotates) {
    const auto moved = file.content ? file.content->current_path() : std::nullopt;
    sighting = add_sighting(moved.value_or(file.path));
  }
  const bool was_missing = file.missing_since != 0;
  bool is_there = sighting != nullptr && !sighting->is_claimed && sighting->stamp.is_same_inode(file.stamp);
  // A truncated file stays missing, whatever its inode comes to hold.
  if (is_there && was_missing && !file.content && file.missing_since < time_ &&
      sighting->stamp != file.stamp) {
    return false;
  }
  if (is_there && sighting->stamp != file.stamp) {
    const bool was_open = file.content != nullptr;
    if (!was_open) file.content = open(*sighting);
    try {
      // One that cannot be opened just now keeps its place, since each read checks it again.
      // An empty file has no content to vouch for it, and its inode may have gone to another's gzip.
      const bool is_reused = file.content && !was_open && file.print.head.size == 0 &&
                             file.path != sighting->path && file.content->is_compressed();
      is_there = !is_reused && (!file.content || file.refresh());
    } catch (const Error& error) {
      result.troubles[file.label] = error.what();
    }
    if (!is_there || (!was_open && positions_.is_short_of_descriptors())) file.content.reset();
  }
  if (is_there) {
    place(file, *sighting);
  } else if (!was_missing) {
    file.mark_missing();
  }
  return is_there;
}

void Survey::Pass::place(TrackedFile& file, Sighting& sighting) {
  sighting.is_claimed = true;
  const bool is_live = !sighting.label.empty() && (sighting.label == file.label || !coverage_.rotates ||
                                                   !is_named_after(sighting.path, file.home));
  const bool has_moved = file.path != sighting.path || file.missing_since != 0;
  if (is_live && (file.label != sighting.label || has_moved || file.generation != 0)) {
    file.label = sighting.label;
    file.home = sighting.path;
    file.generation = 0;
    file.is_unsaved = true;
  }
  if (!is_live) retire(file);
  if (has_moved) {
    file.path = sighting.path;
    file.missing_since = 0;
    file.is_unsaved = true;
  }
  file.run.shown = is_live ? "" : sighting.label;
  if (sighting.label.empty()) folders_.watch(parent_folder(file.path), true);
}

void Survey::Pass::retire(TrackedFile& file) {
  if (file.generation != 0) return;
  file.generation = ++last_generation_;
  file.is_unsaved = true;
}

bool Survey::Pass::may_have_moved(const TrackedFile& orphan) const {
  return is_first_ || orphan.content || Nanos(time_ - orphan.missing_since) < kMoveWindow;
}

void Survey::Pass::search(const std::vector<TrackedFile*>& orphans) {
  if (orphans.empty()) return;
  std::vector<Sighting*> unknown;
  for (const auto& [inode, sighting] : by_inode_) {
    if (!sighting->is_claimed && sighting->stamp.size > 0) unknown.push_back(sighting);
  }
  // The oldest first, and a plain file before the gzip that is being made of it.
  std::sort(unknown.begin(), unknown.end(), [](const Sighting* a, const Sighting* b) {
    return std::tie(a->stamp.modified, a->path) < std::tie(b->stamp.modified, b->path);
  });
  std::multimap<std::string, Sighting*> by_base;
  for (Sighting* sighting : unknown) {
    by_base.emplace(sighting->path, sighting);
    for (const RotationBase& base : rotation_bases(sighting->path)) by_base.emplace(base.path, sighting);
  }

  const bool compares_all = orphans.size() * unknown.size() <= kMostBlindComparisons;
  for (const Likeness least : {Likeness::kSame, Likeness::kShorter}) {
    for (TrackedFile* orphan : orphans) {
      if (orphan->missing_since == 0 || orphan->print.head.size == 0) continue;
      std::vector<Sighting*> candidates;
      for (const std::string* name : {&orphan->home, &orphan->path}) {
        if (name == &orphan->path && orphan->path == orphan->home) break;
        const auto [first, last] = by_base.equal_range(*name);
        for (auto one = first; one != last; ++one) candidates.push_back(one->second);
      }
      // What is in its old place comes last, for after a truncation that may only begin alike.
      std::stable_partition(candidates.begin(), candidates.end(),
                            [&](const Sighting* one) { return one->path != orphan->home; });
      if (coverage_.rotates && may_have_moved(*orphan) && compares_all) {
        std::copy_if(unknown.begin(), unknown.end(), std::back_inserter(candidates),
                     [&](const Sighting* one) {
                       return !one->label.empty() || is_named_after(one->path, orphan->home);
                     });
      }
      for (Sighting* candidate : candidates) {
        if (!candidate->is_claimed && adopt(*orphan, *candidate, least)) break;
      }
    }
  }
}

bool Survey::Pass::adopt(TrackedFile& orphan, Sighting& sighting, Likeness least) {
  const bool is_rotation =
      is_named_after(sighting.path, orphan.home) || is_named_after(sighting.path, orphan.path);
  // In a spool folder, a name that is used again is a new file even if it says the same.
  if (!coverage_.rotates && sighting.stamp.modified != orphan.stamp.modified) return false;
  // A copy can lack the file's end only if it was made before that was written.
  if (least == Likeness::kShorter && (!is_rotation || sighting.stamp.modified > orphan.stamp.modified))
    return false;
  // A rotation from before the file's time merely begins alike.
  const bool is_old = sighting.stamp.modified < std::min(orphan.followed_since, orphan.stamp.modified);
  if (is_rotation && is_old && Nanos(orphan.stamp.modified - sighting.stamp.modified) > 2s) return false;

  const std::shared_ptr<Content> content = open(sighting);
  if (!content) return false;
  try {
    Likeness likeness = orphan.print.compare(*content);
    if (likeness == Likeness::kSame && !content->is_compressed() && content->length() < orphan.length) {
      likeness = Likeness::kShorter;
    }
    if (likeness > least) return false;
    if (orphan.content && (content->is_compressed() || likeness == Likeness::kShorter)) {
      // The deleted original may still be written to. The copy takes its place once that is closed.
      sighting.is_claimed = true;
      return true;
    }
    if (likeness == Likeness::kShorter) {
      orphan.print.last = {};
      const uint64_t kept = std::max(content->length(), orphan.read_offset());
      if (orphan.length > kept) trail_.record_loss(orphan.label, orphan.length - kept);
    }
    orphan.absorb(*content, orphan.print.extended(*content));
  } catch (const Error& error) {
    result.troubles[sighting.path] = error.what();
    return false;
  }
  log::debug("{} goes on in {}", orphan.label, sighting.path);
  orphan.content = positions_.is_short_of_descriptors() ? nullptr : content;
  place(orphan, sighting);
  return true;
}

void Survey::Pass::look_after_missing(TrackedFile& file) {
  if (coverage_.rotates) retire(file);
  file.settle();
  if (file.content || file.run.reader || file.run.is_donor || file.lag() > 0) return;
  const Nanos absence(time_ - file.missing_since);
  if (absence < kMemory || is_first_) return;
  const bool has_folder = !folders_.list(parent_folder(file.home), true).empty();
  if (has_folder || absence > kLongMemory) trail_.forget(file);
}

}  // namespace rollway

#include <algorithm>

#include "node/survey/pass.h"
#include "node/survey/rotation.h"

namespace rollway {
namespace {

using Nanos = std::chrono::nanoseconds;

// How long app-1.log, if it says the same as app.log, may still turn out to be a copy before a truncation.
constexpr Nanos kCopyWindow = 3s;

// The start of the last line, if that is unfinished, and otherwise the end.
uint64_t last_boundary(Content& content) {
  const uint64_t length = content.length();
  const uint64_t from = length - std::min<uint64_t>(length, 64 * kKiB);
  if (length == 0 || content.read(length - 1, 1) == "\n") return length;
  const size_t newline = content.read(from, length - from).rfind('\n');
  if (newline != std::string::npos) return from + newline + 1;
  return from == 0 ? 0 : length;
}

}  // namespace

void Survey::Pass::admit_all() {
  std::vector<Sighting*> unknown;
  for (const auto& [inode, sighting] : by_inode_) {
    if (!sighting->is_claimed) unknown.push_back(sighting);
  }
  if (unknown.empty()) return;
  for (TrackedFile* file : files_) {
    if (!file->is_forgotten) by_home_.emplace(file->home, file);
  }

  // A file's name is shorter than those of its rotations, which need it to be known first.
  std::sort(unknown.begin(), unknown.end(), [](const Sighting* a, const Sighting* b) {
    return a->path.size() != b->path.size() ? a->path.size() < b->path.size() : a->path < b->path;
  });
  std::vector<std::pair<Sighting*, Kin>> rotations;
  for (Sighting* sighting : unknown) {
    const Kin kin = kin_of(*sighting);
    if (sighting->label.empty() ? is_missed_rotation(*sighting, kin) : kin.is_suffixed) {
      rotations.emplace_back(sighting, kin);
    } else if (!sighting->label.empty()) {
      admit(*sighting, kin);
    }
  }
  std::sort(rotations.begin(), rotations.end(), [](const auto& a, const auto& b) {
    const int64_t lead = a.first->stamp.modified - b.first->stamp.modified;
    return lead != 0 ? lead < 0 : is_named_older(a.first->path, b.first->path);
  });
  for (const auto& [sighting, kin] : rotations) admit(*sighting, kin);
}

Survey::Pass::Kin Survey::Pass::kin_of(const Sighting& sighting) const {
  if (!coverage_.rotates) return {};
  for (const RotationBase& base : rotation_bases(sighting.path)) {
    if (const auto found = by_home_.find(base.path); found != by_home_.end())
      return {found->second, base.is_suffixed};
  }
  return {};
}

// Whether a file that matches no glob was the followed one at a time when nobody looked.
bool Survey::Pass::is_missed_rotation(const Sighting& sighting, const Kin& kin) const {
  if (kin.relative == nullptr) return false;
  if (is_taking_over()) return true;
  if (sighting.stamp.modified <= kin.relative->followed_since) return false;
  bool is_named_so = kin.is_suffixed;
  const auto [first, last] = by_home_.equal_range(kin.relative->home);
  for (auto one = first; one != last; ++one) {
    const TrackedFile& file = *one->second;
    if (file.generation == 0 && file.born != 0 && file.born < sighting.stamp.modified) return false;
    is_named_so = is_named_so || (file.generation != 0 && is_same_scheme(file.path, sighting.path));
  }
  return is_named_so && !survey_.glob_.excludes(sighting.path);
}

void Survey::Pass::admit(Sighting& sighting, const Kin& kin) {
  if (coverage_.rotates && is_foreign_archive(sighting.path)) {
    result.troubles[sighting.label] =
        fmt::format("{} is compressed, but not with gzip; exclude it, or rotate with gzip", sighting.label);
    return;
  }
  if (const auto known = survey_.copies_.find(sighting.stamp.inode);
      known != survey_.copies_.end() && known->second == sighting.stamp) {
    copies_.insert(*known);
    result.awaited.insert(sighting.path);
    return;
  }
  const std::shared_ptr<Content> content = open(sighting);
  if (!content) return;

  TrackedFile found;
  try {
    if (is_put_off(sighting, *content, kin)) {
      result.awaited.insert(sighting.path);
      return;
    }
    found.absorb(*content, Fingerprint().extended(*content));
    if (!choose_start(found, *content, sighting)) return;
  } catch (const Error& error) {
    result.troubles[sighting.path] = error.what();
    return;
  }

  const bool is_rotation = kin.is_suffixed || sighting.label.empty();
  found.label = is_rotation ? kin.relative->label : sighting.label;
  found.home = is_rotation ? kin.relative->home : sighting.path;
  found.path = sighting.path;
  found.generation = is_rotation ? ++last_generation_ : 0;
  if (is_rotation) found.run.shown = sighting.label;
  if (const auto relative = by_home_.find(found.home); relative != by_home_.end()) {
    found.followed_since = relative->second->followed_since;
  } else {
    found.followed_since = is_first_ && !is_new_path(found.label) ? trail_.since : time_;
  }
  if (!positions_.is_short_of_descriptors() && !content->is_compressed()) found.content = content;

  TrackedFile& file = positions_.add(trail_);
  found.number = file.number;
  file = std::move(found);
  sighting.is_claimed = true;
  files_.push_back(&file);
  by_home_.emplace(file.home, &file);
}

bool Survey::Pass::is_put_off(const Sighting& sighting, Content& content, const Kin& kin) {
  if (!coverage_.rotates) return false;
  const std::string plain(without_gz(sighting.path));
  const bool is_archive = plain != sighting.path;
  if (content.stamp().size == 0) return is_archive || kin.is_suffixed || sighting.label.empty();
  if (is_archive) {
    // Until it is whole, and the file that it is made of is gone, there is no telling what it is.
    const bool is_too_short = content.read(0, Fingerprint::kSpanSize).size() < Fingerprint::kSpanSize;
    if (is_too_short && content.is_unfinished()) return true;
    const std::optional<Stamp> source = stamp_of(plain);
    if (const Sighting* listed = source ? find(*source) : nullptr; listed != nullptr && listed->is_claimed) {
      const std::shared_ptr<Content> original = open(*listed);
      Fingerprint print;
      print.extend_head(content);
      if (!original || print.compare(*original) == Fingerprint::Likeness::kSame) return true;
    }
  }
  if (kin.relative == nullptr) return false;

  const bool is_surely_rotation = kin.is_suffixed || sighting.label.empty();
  const bool is_fresh =
      !coverage_.is_hurried && std::chrono::abs(Nanos(time_ - sighting.stamp.modified)) < kCopyWindow;
  if ((!is_surely_rotation && !is_fresh) || !is_copy_of_kin(content, kin)) return false;
  if (is_surely_rotation && !is_racing_) copies_[sighting.stamp.inode] = sighting.stamp;
  if (!is_surely_rotation) result.is_unsettled = true;
  return true;
}

// Also true if it cannot be told just now, because the original is changing hands.
bool Survey::Pass::is_copy_of_kin(Content& content, const Kin& kin) {
  const auto [first, last] = by_home_.equal_range(kin.relative->home);
  for (auto one = first; one != last; ++one) {
    TrackedFile& file = *one->second;
    if (!file.is_reachable() || !file.run.trouble.empty()) continue;
    // Its own descriptor would lose its place if it is gzip.
    const bool is_usable = file.content && (!file.content->is_compressed() || file.missing_since != 0);
    const bool was_racing = std::exchange(is_racing_, false);
    const std::shared_ptr<Content> original = is_usable ? file.content : open({"", file.path, file.stamp});
    if (is_racing_) return true;
    is_racing_ = was_racing;
    if (!original) continue;
    try {
      if (is_copy(content, *original)) return true;
      if (file.generation != 0 || file.print.compare(*original) == Fingerprint::Likeness::kSame) continue;
    } catch (const Error&) {
      continue;  // whichever is damaged is reported when it is read
    }
    is_racing_ = true;
    return true;
  }
  return false;
}

// False for a file beside the matching ones that the tool before this one did not know.
bool Survey::Pass::choose_start(TrackedFile& file, Content& content, const Sighting& sighting) {
  std::optional<uint64_t> start;
  if (is_taking_over()) start = coverage_.take_over->offset_of(sighting.label, sighting.path, content);
  if (sighting.label.empty()) {
    file.committed = file.emitted = {start.value_or(0)};
    return start || !is_taking_over();
  }
  const bool is_first_sight = is_new_path(sighting.label) && !positions_.is_doubtful();
  const bool is_too_old =
      coverage_.ignore_older && Nanos(time_ - file.stamp.modified) > *coverage_.ignore_older;
  if (!start && (is_too_old || (is_first_sight && coverage_.starts_at_end))) {
    const bool seeks_line = !is_too_old && coverage_.has_plain_newlines && !content.is_compressed();
    start = seeks_line ? last_boundary(content) : file.length;
  }
  if (start) file.committed = file.emitted = {*start};
  return true;
}

}  // namespace rollway

#include "node/sources/files/positions/positions.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "node/sources/files/positions/journal.h"
#include "shared/log/log.h"

namespace rollway::sources::files {
namespace {

constexpr size_t kMaxJournalSize = 1 * kGiB;

size_t descriptor_share() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 2;
}

// One source's files of one label. An heir takes them all from the same source.
struct Offer {
  SourceFiles* owner = nullptr;
  const TrackedFile* newest = nullptr;
  std::vector<TrackedFile*> files;
};

// The heir's own topology comes first, then a place that no other source has carried on from, and then
// the one that is furthest behind.
bool is_better(const Offer& one, const Offer& other, const SourceFiles& heir) {
  const bool is_one_file = one.newest->origin == other.newest->origin;
  const auto rank = [&](const Offer& offer) {
    return std::tuple(offer.owner->topology != heir.topology, offer.newest->is_passed_on,
                      is_one_file ? 0 : offer.newest->stamp.modified, offer.newest->emitted.offset);
  };
  return rank(one) < rank(other);
}

}  // namespace

Positions::Positions(Node& node)
    : node_(node),
      path_(node.settings.data_dir + "/positions"),
      max_open_files_(descriptor_share()),
      deleted_files_(node),
      journal_(node.disk, path_),
      checkpoint_timer_(node.loop, [this] { checkpoint(); }),
      save_timer_(node.loop),
      close_timer_(node.loop) {
  load();
  deleted_files_.load(trails_, is_doubtful_);
  for (const SourceFiles& trail : trails_) {
    for (const auto& file : trail.files) last_number_ = std::max(last_number_, file->number);
  }
}

void Positions::load() {
  for (const std::string& path : {path_, JournalFile::previous_of(path_)}) {
    if (!file_exists(path)) continue;
    std::string text = read_file(path, kMaxJournalSize);
    text.erase(text.find_last_not_of('\0') + 1);
    DecodedJournal journal;
    try {
      journal = decode_journal(text);
    } catch (const Error& error) {
      throw Error("cannot use {}: {}", path, error.what());
    }
    if (!journal.has_snapshot) {
      log::warning("{} is damaged, so files are read again from an earlier position, and lines may repeat",
                   path);
      is_doubtful_ = true;
      continue;
    }
    if (journal.ignored_bytes > 0) {
      log::warning(
          "the last {} bytes of {} are damaged or were never finished; the lines that they "
          "acknowledged will repeat",
          journal.ignored_bytes, path);
    }
    trails_ = std::move(journal.trails);
    if (path == path_) journal_.resume(text.size() - journal.ignored_bytes);
    return;
  }
}

SourceFiles& Positions::claim(const std::string& topology, const std::string& source,
                              decltype(SourceFiles::follows) follows) {
  const auto found = std::find_if(trails_.begin(), trails_.end(), [&](const SourceFiles& trail) {
    return trail.topology == topology && trail.source == source;
  });
  SourceFiles& trail = found != trails_.end() ? *found : trails_.emplace_back(SourceFiles{topology, source});
  trail.follows = std::move(follows);
  return trail;
}

void Positions::release(SourceFiles& trail) {
  trail.follows = nullptr;
  for (const auto& file : trail.files) file->run = {};
  // Its files stay open for a successor, since one that is deleted could not be opened again.
  if (!close_timer_.is_pending()) close_timer_.start(10s, [this] { close_unfollowed(); });
}

void Positions::close_unfollowed() {
  for (const SourceFiles& trail : trails_) {
    if (trail.follows) continue;
    for (const auto& file : trail.files) file->content.reset();
  }
}

bool Positions::has_run(const std::string& topology, const std::string& source) const {
  return std::any_of(trails_.begin(), trails_.end(), [&](const SourceFiles& trail) {
    return trail.topology == topology && trail.source == source && !trail.patterns.empty();
  });
}

TrackedFile& Positions::add(SourceFiles& trail) {
  TrackedFile& file = *trail.files.emplace_back(std::make_unique<TrackedFile>());
  file.number = ++last_number_;
  return file;
}

void Positions::inherit(SourceFiles& heir,
                        const std::function<bool(const SourceFiles&, const TrackedFile&)>& wanted) {
  std::set<std::string_view> known;
  for (const auto& file : heir.files) {
    if (!file->is_forgotten) known.insert(file->label);
  }
  std::map<std::string, Offer> best;
  for (SourceFiles& owner : trails_) {
    if (&owner == &heir) continue;
    std::map<std::string, Offer> offers;
    for (const auto& file : owner.files) {
      if ((file->is_forgotten && !file->is_passed_on) || (owner.follows && owner.follows(file->label)))
        continue;
      if (known.contains(file->label) || !wanted(owner, *file)) continue;
      Offer& offer = offers[file->label];
      if (offer.files.empty() || file->generation == 0) offer.newest = file.get();
      offer.owner = &owner;
      offer.files.push_back(file.get());
    }
    for (auto& [label, offer] : offers) {
      Offer& chosen = best[label];
      if (chosen.owner == nullptr || is_better(offer, chosen, heir)) chosen = std::move(offer);
    }
  }
  for (const auto& [label, offer] : best) {
    for (TrackedFile* theirs : offer.files) {
      TrackedFile& mine = add(heir);
      static_cast<Position&>(mine) = *theirs;
      mine.number = last_number_;
      mine.emitted = theirs->emitted;
      mine.flights = theirs->flights;
      mine.content = theirs->content;
      mine.reads_copy = theirs->reads_copy;
      mine.may_have_grown = theirs->may_have_grown;
      theirs->is_passed_on = true;
      if (offer.owner->topology == heir.topology) offer.owner->forget(*theirs);
    }
  }
}

std::shared_ptr<OpenFile> Positions::open(const std::string& path, size_t text_unit) {
  return counted(node_.permissions.open(path, O_RDONLY), path, text_unit);
}

std::shared_ptr<OpenFile> Positions::open_copy(const TrackedFile& file, size_t text_unit) {
  return counted(deleted_files_.open_copy(file), file.path, text_unit);
}

std::shared_ptr<OpenFile> Positions::counted(Fd fd, const std::string& path, size_t text_unit) {
  auto content = std::make_unique<OpenFile>(std::move(fd), path, text_unit);
  ++open_files_;
  return {content.release(), [this](const OpenFile* closing) {
            --open_files_;
            delete closing;
          }};
}

void Positions::save_soon(Millis within) {
  if (is_saving_) {
    wants_save_ = true;
    return;
  }
  const Instant due = now() + within;
  if (save_timer_.is_pending() && save_due_ <= due) return;
  save_due_ = due;
  save_timer_.start(within, [this] { save(); });
}

bool Positions::write_changes() {
  for (SourceFiles& trail : trails_) {
    if (!trail.follows) trail.sweep();
  }
  return journal_.is_writable() && journal_.append(encode_changes(trails_));
}

void Positions::checkpoint() {
  // A journal that takes no more is rewritten at once, unless that has just failed.
  const bool is_urgent = !write_changes() && trouble_.empty();
  save_soon(is_urgent ? 0ms : 500ms);
}

void Positions::save() {
  save_timer_.cancel();
  wants_save_ = false;
  write_changes();
  try {
    if (journal_.wants_rewrite()) journal_.rewrite(encode_snapshot(trails_));
  } catch (const Error& error) {
    // The old journal serves for as long as it can grow.
    if (!journal_.is_writable()) return saved(error);
  }
  if (!journal_.needs_sync()) return saved(std::nullopt);
  is_saving_ = true;
  journal_.sync([this](const std::optional<Error>& failure) { saved(failure); });
}

void Positions::saved(const std::optional<Error>& failure) {
  is_saving_ = false;
  ++saves_;
  const bool has_just_failed = failure && trouble_.empty();
  if (has_just_failed && !on_closed_)
    log::error("{}; until positions can be saved, a restart repeats lines", failure->what());
  if (!failure && !trouble_.empty()) log::info("positions are saved again");
  trouble_ = failure ? failure->what() : "";
  if (!on_closed_) {
    if (wants_save_ || failure) save_soon(failure || journal_.is_writable() ? 500ms : 0ms);
    return;
  }
  // After a failed sync, a rewrite may still succeed.
  if (wants_save_ || has_just_failed) return save();
  if (failure) {
    node_.report_unsaved(Error("positions were not saved: {}; the next start repeats lines", trouble_));
  }
  std::exchange(on_closed_, nullptr)();
}

void Positions::close(const Callback& done) {
  if (trails_.empty()) return done();
  deleted_files_.close(trails_, [this, done] {
    on_closed_ = done;
    wants_save_ = true;
    if (!is_saving_) save();
  });
  // Copying may outlast the stop. A copy's own size says how far it got.
  if (deleted_files_.is_writing() && !is_saving_) save();
}

void Positions::report(status::Node& status) const {
  if (!trouble_.empty()) status.positions.trouble = trouble_;
  deleted_files_.report(status, trails_);
}

}  // namespace rollway::sources::files

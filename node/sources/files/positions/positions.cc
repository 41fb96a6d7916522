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

// The generations of one log that one source knows. A successor inherits them all from the same source.
struct Candidate {
  SourceFiles* owner = nullptr;
  const TrackedFile* newest = nullptr;
  std::vector<TrackedFile*> files;
};

// The successor's own topology comes first, then a position that no other source has inherited, and then the
// one that is furthest behind.
bool is_better(const Candidate& one, const Candidate& other, const SourceFiles& successor) {
  const bool is_one_file = one.newest->origin == other.newest->origin;
  const auto rank = [&](const Candidate& candidate) {
    return std::tuple(candidate.owner->topology != successor.topology, candidate.newest->is_inherited,
                      is_one_file ? 0 : candidate.newest->stat.modified, candidate.newest->emitted.offset);
  };
  return rank(one) < rank(other);
}

}  // namespace

Positions::Positions(Node& node) : node_(node) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  max_open_files_ = limit.rlim_cur / 2;
  load();
  deleted_files_.load(has_lost_positions_);
  for (const SourceFiles& source : sources_) {
    for (const auto& file : source.files) last_number_ = std::max(last_number_, file->number);
  }
}

void Positions::load() {
  constexpr size_t kMaxJournalSize = 1 * kGiB;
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
      has_lost_positions_ = true;
      continue;
    }
    if (journal.ignored_bytes > 0) {
      log::warning(
          "the last {} bytes of {} are damaged or incomplete; the lines that they acknowledged will repeat",
          journal.ignored_bytes, path);
    }
    sources_ = std::move(journal.sources);
    if (path == path_) journal_.resume(text.size() - journal.ignored_bytes);
    return;
  }
}

SourceFiles& Positions::claim(const std::string& topology, const std::string& name) {
  for (SourceFiles& source : sources_) {
    if (source.topology == topology && source.name == name) return source;
  }
  return sources_.emplace_back(SourceFiles{topology, name});
}

void Positions::release(SourceFiles& source) {
  source.follows = nullptr;
  for (const auto& file : source.files) file->run = {};
  // Its files stay open for a successor, since one that is deleted could not be opened again.
  close_timer_.run_by(now() + 10s);
}

void Positions::close_unfollowed() {
  for (const SourceFiles& source : sources_) {
    if (source.follows) continue;
    for (const auto& file : source.files) file->handle.reset();
  }
}

bool Positions::has_run(const std::string& topology, const std::string& name) const {
  return std::ranges::any_of(sources_, [&](const SourceFiles& source) {
    return source.topology == topology && source.name == name && !source.patterns.empty();
  });
}

TrackedFile& Positions::add(SourceFiles& source, TrackedFile file) {
  file.number = ++last_number_;
  return *source.files.emplace_back(std::make_unique<TrackedFile>(std::move(file)));
}

void Positions::inherit(SourceFiles& successor,
                        const std::function<bool(const SourceFiles&, const TrackedFile&)>& wanted) {
  std::set<std::string_view> known;
  for (const auto& file : successor.files) {
    if (!file->is_forgotten) known.insert(file->glob_path);
  }
  std::map<std::string, Candidate> best;
  for (SourceFiles& owner : sources_) {
    if (&owner == &successor) continue;
    std::map<std::string, Candidate> candidates;
    for (const auto& file : owner.files) {
      if ((file->is_forgotten && !file->is_inherited) || (owner.follows && owner.follows(file->glob_path)))
        continue;
      if (known.contains(file->glob_path) || !wanted(owner, *file)) continue;
      Candidate& candidate = candidates[file->glob_path];
      if (candidate.files.empty() || !file->is_rotated()) candidate.newest = file.get();
      candidate.owner = &owner;
      candidate.files.push_back(file.get());
    }
    for (auto& [glob_path, candidate] : candidates) {
      Candidate& chosen = best[glob_path];
      if (chosen.owner == nullptr || is_better(candidate, chosen, successor)) chosen = std::move(candidate);
    }
  }
  for (const auto& [glob_path, candidate] : best) {
    for (TrackedFile* theirs : candidate.files) {
      TrackedFile& mine = add(successor, {static_cast<Position&>(*theirs), theirs->emitted, theirs->in_flight,
                                          theirs->handle, theirs->reads_copy});
      mine.may_have_grown = theirs->may_have_grown;
      theirs->is_inherited = true;
      if (candidate.owner->topology == successor.topology) candidate.owner->forget(*theirs);
    }
  }
}

std::shared_ptr<OpenFile> Positions::open(const std::string& path, size_t text_unit) {
  return open(node_.permissions.open(path, O_RDONLY), path, text_unit);
}

std::shared_ptr<OpenFile> Positions::open(Fd fd, const std::string& path, size_t text_unit) {
  auto handle = std::make_unique<OpenFile>(std::move(fd), path, text_unit);
  ++open_files_;
  return {handle.release(), [this](const OpenFile* closing) {
            --open_files_;
            delete closing;
          }};
}

void Positions::save_soon(Millis within) {
  if (!is_saving_) return save_timer_.run_by(now() + within);
  wants_save_ = true;
}

bool Positions::write_changes() {
  for (SourceFiles& source : sources_) {
    if (!source.follows) source.sweep();
  }
  return journal_.is_writable() && journal_.append(encode_changes(sources_));
}

void Positions::checkpoint() {
  // A journal that cannot be appended to is rewritten at once, unless that has just failed.
  const bool is_urgent = !write_changes() && !save_failure_;
  save_soon(is_urgent ? 0ms : 500ms);
}

void Positions::save() {
  save_timer_.cancel();
  wants_save_ = false;
  write_changes();
  try {
    if (journal_.wants_rewrite()) journal_.rewrite(encode_snapshot(sources_));
  } catch (const Error& error) {
    // The old journal serves for as long as it can grow.
    if (!journal_.is_writable()) return on_saved(error);
  }
  if (!journal_.needs_sync()) return on_saved(std::nullopt);
  is_saving_ = true;
  journal_.sync([this](const std::optional<Error>& failure) { on_saved(failure); });
}

void Positions::on_saved(const std::optional<Error>& failure) {
  is_saving_ = false;
  ++saves_;
  const bool has_just_failed = failure && !save_failure_;
  if (has_just_failed && !on_closed_)
    log::error("{}; until positions can be saved, a restart repeats lines", failure->what());
  if (!failure && save_failure_) log::info("positions are saved again");
  save_failure_ = failure;
  if (!on_closed_) {
    if (wants_save_ || failure) save_soon(failure || journal_.is_writable() ? 500ms : 0ms);
    return;
  }
  // After a failed sync, a rewrite may still succeed.
  if (wants_save_ || has_just_failed) return save();
  if (failure) {
    node_.report_unsaved(
        Error("positions were not saved: {}; the next start repeats lines", failure->what()));
  }
  std::exchange(on_closed_, nullptr)();
}

void Positions::close(const Callback& done) {
  if (sources_.empty()) return done();
  deleted_files_.close([this, done] {
    on_closed_ = done;
    wants_save_ = true;
    if (!is_saving_) save();
  });
  // The stop may time out before the copies are done, so save now too. A copy's size shows how far it got.
  if (deleted_files_.is_writing() && !is_saving_) save();
}

void Positions::report(status::Node& status) const {
  if (save_failure_) status.positions.trouble = save_failure_->what();
  deleted_files_.report(status);
}

}  // namespace rollway::sources::files

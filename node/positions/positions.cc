#include "node/positions/positions.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "node/positions/journal.h"
#include "shared/base/log.h"

namespace rollway {
namespace {

constexpr size_t kLargestJournal = 1 * kGiB;

std::string previous_of(const std::string& path) { return path + ".previous"; }

size_t descriptor_share() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur / 2, 4096);
}

void append(const std::string& path, std::string_view frame) {
  const Fd fd = open_file(path, O_WRONLY | O_APPEND);
  write_all(fd, frame, path);
  if (::fdatasync(fd.get()) != 0) throw system_error("cannot sync", path);
}

void rewrite(const std::string& path, std::string_view snapshot, bool keeps_previous) {
  const std::string draft = path + ".next";
  replace_file(draft, snapshot);
  // A start between the two renames finds only the previous copy, and takes that.
  if (keeps_previous) ::rename(path.c_str(), previous_of(path).c_str());
  if (::rename(draft.c_str(), path.c_str()) != 0) throw system_error("cannot replace", path);
  sync_folder(parent_folder(path));
}

// One source's files of one label. An heir takes them all from the same source.
struct Offer {
  Trail* owner = nullptr;
  const TrackedFile* newest = nullptr;
  std::vector<TrackedFile*> files;
};

// The heir's own topology comes first, then a place that no other source has carried on from, and then
// the one that is furthest behind.
bool is_better(const Offer& one, const Offer& other, const Trail& heir) {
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
      most_open_files_(descriptor_share()),
      save_timer_(node.loop),
      close_timer_(node.loop) {
  load();
  for (const Trail& trail : trails_) {
    for (const auto& file : trail.files) last_number_ = std::max(last_number_, file->number);
  }
}

void Positions::load() {
  for (const std::string& path : {path_, previous_of(path_)}) {
    if (!file_exists(path)) continue;
    const std::string text = read_file(path, kLargestJournal);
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
    is_keepable_ = path == path_;
    return;
  }
}

Trail& Positions::claim(const std::string& topology, const std::string& source,
                        decltype(Trail::follows) follows) {
  const auto found = std::find_if(trails_.begin(), trails_.end(), [&](const Trail& trail) {
    return trail.topology == topology && trail.source == source;
  });
  Trail& trail = found != trails_.end() ? *found : trails_.emplace_back(Trail{topology, source});
  trail.follows = std::move(follows);
  return trail;
}

void Positions::release(Trail& trail) {
  trail.follows = nullptr;
  for (const auto& file : trail.files) file->run = {};
  // Its files stay open for a successor, since one that is deleted could not be opened again.
  if (!close_timer_.is_pending()) close_timer_.start(10s, [this] { close_unfollowed(); });
}

void Positions::close_unfollowed() {
  for (const Trail& trail : trails_) {
    if (trail.follows) continue;
    for (const auto& file : trail.files) file->content.reset();
  }
}

bool Positions::has_run(const std::string& topology, const std::string& source) const {
  return std::any_of(trails_.begin(), trails_.end(), [&](const Trail& trail) {
    return trail.topology == topology && trail.source == source && !trail.patterns.empty();
  });
}

TrackedFile& Positions::add(Trail& trail) {
  TrackedFile& file = *trail.files.emplace_back(std::make_unique<TrackedFile>());
  file.number = ++last_number_;
  return file;
}

void Positions::inherit(Trail& heir, const std::function<bool(const Trail&, const TrackedFile&)>& wanted) {
  std::set<std::string_view> known;
  for (const auto& file : heir.files) {
    if (!file->is_forgotten) known.insert(file->label);
  }
  std::map<std::string, Offer> best;
  for (Trail& owner : trails_) {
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
      theirs->is_passed_on = true;
      if (offer.owner->topology == heir.topology) offer.owner->forget(*theirs);
    }
  }
}

std::shared_ptr<Content> Positions::open(const std::string& path) {
  auto content = std::make_unique<Content>(node_.permissions.open(path, O_RDONLY), path);
  ++open_files_;
  return {content.release(), [this](const Content* closing) {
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

void Positions::save() {
  save_timer_.cancel();
  wants_save_ = false;
  const bool is_rewrite =
      snapshot_size_ == 0 || appended_size_ > std::max<size_t>(2 * snapshot_size_, 256 * kKiB);
  for (Trail& trail : trails_) {
    if (!trail.follows) trail.sweep();
  }
  std::string text = is_rewrite ? encode_snapshot(trails_) : encode_changes(trails_);
  if (text.empty()) return saved(std::nullopt);
  appended_size_ = is_rewrite ? 0 : appended_size_ + text.size();
  if (is_rewrite) snapshot_size_ = text.size();
  is_saving_ = true;
  node_.disk.run(
      [path = path_, text = std::move(text), is_rewrite, keeps_previous = is_keepable_] {
        is_rewrite ? rewrite(path, text, keeps_previous) : append(path, text);
      },
      lifetime_.guard([this](const std::optional<Error>& failure) { saved(failure); }));
}

void Positions::saved(const std::optional<Error>& failure) {
  is_saving_ = false;
  ++saves_;
  if (failure) {
    if (trouble_.empty())
      log::error("{}; until positions can be saved, a restart repeats lines", failure->what());
    trouble_ = failure->what();
    snapshot_size_ = 0;
  } else {
    if (!trouble_.empty()) log::info("positions are saved again");
    trouble_.clear();
    is_keepable_ = true;
  }
  if (on_closed_) return wants_save_ ? save() : std::exchange(on_closed_, nullptr)();
  if (wants_save_ || failure) save_soon();
}

void Positions::close(const Callback& done) {
  if (trails_.empty()) return done();
  on_closed_ = done;
  wants_save_ = true;
  if (!is_saving_) save();
}

void Positions::report(Json& status) const {
  if (!trouble_.empty()) status.set("positions", Json::object({{"trouble", trouble_}}));
}

}  // namespace rollway

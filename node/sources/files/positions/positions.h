#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "node/runtime/checkpoint_timer.h"
#include "node/runtime/node.h"
#include "node/sources/files/positions/deleted_files.h"
#include "node/sources/files/positions/journal_file.h"
#include "node/sources/files/positions/source_files.h"

namespace rollway::sources::files {

// Where every file source of the node has got to, and the files that they hold open.
//
// Changes are appended to one journal. They survive `kill -9` within 100 ms of note_acknowledged(), and a
// power loss within half a second of that or of save_soon().
class Positions : public Resource {
 public:
  // Loads what was saved. Damage costs repeats and a warning; only a newer format or a file that cannot
  // be read throws Error.
  explicit Positions(Node& node);

  // For a source that starts. The trail is its own until it calls release(), and lasts as long as the node.
  SourceFiles& claim(const std::string& topology, const std::string& name,
                     decltype(SourceFiles::follows) follows);
  void release(SourceFiles& source);

  bool has_run(const std::string& topology, const std::string& name) const;
  const std::list<SourceFiles>& sources() const { return sources_; }
  TrackedFile& add(SourceFiles& source);

  // Gives `heir` the `wanted` files of sources that no longer follow them, unless it knows their labels.
  // Within a topology they move, as that is a rename. Other topologies keep their own.
  void inherit(SourceFiles& successor,
               const std::function<bool(const SourceFiles& owner, const TrackedFile& file)>& wanted);

  // Whether positions were lost to damage, so that an unknown file may have been followed before.
  bool has_lost_positions() const { return has_lost_positions_; }

  // Open a file that a topology names, and the copy of a deleted one. Both throw Error.
  std::shared_ptr<OpenFile> open(const std::string& path, size_t text_unit);
  std::shared_ptr<OpenFile> open_copy(const TrackedFile& file, size_t text_unit);
  DeletedFiles& deleted_files() { return deleted_files_; }

  // Files may take half of the descriptors. Once a file is closed, its deletion loses what waits in it. So
  // such files may use the whole share, and the others only a part.
  bool is_short_of_descriptors() const { return open_files_ > max_open_files_; }
  size_t max_open_deleted_files() const { return max_open_files_ / 4; }
  bool has_too_many_idle_files() const { return open_files_ > std::min(max_open_files_, kMaxIdleFiles); }
  bool may_keep_open(const TrackedFile& file) const {
    return !(file.is_acknowledged() ? has_too_many_idle_files() : is_short_of_descriptors());
  }

  // A batch has become safe, so a position may have moved.
  void note_acknowledged() { checkpoint_timer_.request(); }
  // Writes and syncs all changes.
  void save_soon(Millis within = 500ms);
  // The number of a save that will hold all that is known now, and whether one has been tried to its end.
  uint64_t next_save() const { return saves_ + (is_saving_ ? 2 : 1); }
  bool has_tried_save(uint64_t save) const { return saves_ >= save; }
  // Saves once more, and tells Node::report_unsaved() if that fails.
  void close(const Callback& done) override;
  void report(status::Node& status) const override;

 private:
  static constexpr size_t kMaxIdleFiles = 4096;

  std::shared_ptr<OpenFile> counted(Fd fd, const std::string& path, size_t text_unit);
  void load();
  bool write_changes();
  void checkpoint();
  void save();
  void saved(const std::optional<Error>& failure);
  void close_unfollowed();

  Node& node_;
  const std::string path_;
  size_t open_files_ = 0;
  size_t max_open_files_;
  std::list<SourceFiles> sources_;
  DeletedFiles deleted_files_;
  uint64_t last_number_ = 0;
  bool has_lost_positions_ = false;
  std::string trouble_;

  JournalFile journal_;
  uint64_t saves_ = 0;
  bool is_saving_ = false;
  bool wants_save_ = false;
  Instant save_due_;
  Callback on_closed_;
  CheckpointTimer checkpoint_timer_;
  Timer save_timer_;
  Timer close_timer_;
};

}  // namespace rollway::sources::files

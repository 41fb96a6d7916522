#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "node/runtime/checkpoint_timer.h"
#include "node/runtime/node.h"
#include "node/sources/files/deadline_timer.h"
#include "node/sources/files/positions/deleted_files.h"
#include "node/sources/files/positions/journal_file.h"
#include "node/sources/files/positions/source_files.h"

namespace rollway::sources::files {

// The positions of all the node's file sources, and the files that they hold open.
//
// Changes are appended to one journal. They survive `kill -9` within 100 ms of note_acknowledged(), and a
// power loss within half a second of that or of save_soon().
class Positions : public Resource {
 public:
  // Loads the journal. Damage only causes repeats. Throws Error for a newer format or an unreadable file.
  explicit Positions(Node& node);

  // A source claims its files when it starts, and releases them when it stops. They last as long as the node.
  SourceFiles& claim(const std::string& topology, const std::string& name);
  void release(SourceFiles& source);

  bool has_run(const std::string& topology, const std::string& name) const;
  const std::list<SourceFiles>& sources() const { return sources_; }
  // Gives the file its number.
  TrackedFile& add(SourceFiles& source, TrackedFile file);

  // Gives `successor` the `wanted` files of sources that no longer follow them, unless it already tracks
  // their paths. They are moved within a topology, as for a renamed source, and copied between topologies.
  void inherit(SourceFiles& successor,
               const std::function<bool(const SourceFiles& owner, const TrackedFile& file)>& wanted);

  // Whether positions were lost to damage, so that an unknown file may have been followed before.
  bool has_lost_positions() const { return has_lost_positions_; }

  // Both count the file against the descriptor limit, and throw Error. The first checks --allow-read.
  std::shared_ptr<OpenFile> open(const std::string& path, size_t text_unit);
  std::shared_ptr<OpenFile> open(Fd fd, const std::string& path, size_t text_unit);
  DeletedFiles& deleted_files() { return deleted_files_; }

  // Files may use half of the descriptor limit. Unacknowledged lines are lost if their file is closed and
  // then deleted, so files with such lines may use that whole share. Idle files may use only a part.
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
  // Saves are numbered. The first one that will include the present state, and whether one has ended.
  uint64_t next_save() const { return saves_ + (is_saving_ ? 2 : 1); }
  bool has_tried_save(uint64_t save) const { return saves_ >= save; }
  // Saves once more, and tells Node::report_unsaved() if that fails.
  void close(const Callback& done) override;
  void report(status::Node& status) const override;

 private:
  static constexpr size_t kMaxIdleFiles = 4096;

  void load();
  bool write_changes();
  void checkpoint();
  void save();
  void on_saved(const std::optional<Error>& failure);
  void close_unfollowed();

  Node& node_;
  const std::string path_ = node_.settings.data_dir + "/positions";
  size_t open_files_ = 0;
  size_t max_open_files_ = 0;
  std::list<SourceFiles> sources_;
  DeletedFiles deleted_files_{node_, sources_};
  uint64_t last_number_ = 0;
  bool has_lost_positions_ = false;
  std::optional<Error> save_failure_;

  JournalFile journal_{node_.disk, path_};
  uint64_t saves_ = 0;
  bool is_saving_ = false;
  bool wants_save_ = false;
  Callback on_closed_;
  CheckpointTimer checkpoint_timer_{node_.loop, [this] { checkpoint(); }};
  DeadlineTimer save_timer_{node_.loop, [this] { save(); }};
  DeadlineTimer close_timer_{node_.loop, [this] { close_unfollowed(); }};
};

}  // namespace rollway::sources::files

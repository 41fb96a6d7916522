#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "node/runtime/node.h"
#include "node/sources/files/positions/source_files.h"

namespace rollway::sources::files {

// Keeps deleted files until their lines are acknowledged.
//
// A deleted file lasts only while it is open. So if its lines have to wait, or at a clean stop, the part that
// is not acknowledged is copied to DATA_DIR/deleted, and reading goes on there. A copy is a sparse file with
// the offsets of its original. Copies are written on a worker, one job at a time.
class DeletedFiles {
 public:
  explicit DeletedFiles(Node& node);

  // Finds the copies that the trails name. Removes the others, unless positions were lost to damage.
  void load(std::list<SourceFiles>& sources, bool has_lost_positions);

  struct Review {
    bool holds_any = false;     // so another review is due
    bool has_released = false;  // of a file, which may go on in an archive of it
  };

  // Copies, closes and gives up the deleted files of a source, whose lengths must be up to date. What waits
  // in them stays within `limit`, and so does the disk space that open ones keep in use. Past `max_open`, the
  // oldest are copied and closed at once.
  Review review(SourceFiles& source, uint64_t limit, size_t max_open);

  // Throws Error.
  Fd open_copy(const TrackedFile& file) const;
  void drop_copy(TrackedFile& file);

  // For a stop: copies all that waits in deleted files. Tells Node::report_unsaved() of what it cannot.
  void close(std::list<SourceFiles>& sources, Callback done);
  bool is_writing() const { return is_writing_; }
  void report(status::Node& status, const std::list<SourceFiles>& sources) const;

  // How long a rotated or deleted file must be unchanged before its writer is believed to have left it.
  static constexpr Millis kQuietTime = 5s;

 private:
  struct Request {
    std::shared_ptr<SavedCopy> copy;
    std::shared_ptr<OpenFile> original;
    std::string glob_path;
    std::string path;
    std::vector<ByteRange> ranges;
    std::string failure;
  };

  std::string path_of(const SavedCopy& copy) const;
  void save(TrackedFile& file);
  void write_next();
  void finish(const Request& request);
  void release(TrackedFile& file);

  Node& node_;
  const std::string folder_;
  std::vector<Request> waiting_;
  bool is_writing_ = false;
  std::string trouble_;
  Callback on_closed_;
  Lifetime lifetime_;
};

}  // namespace rollway::sources::files

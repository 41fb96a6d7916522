#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/runtime/node.h"
#include "node/sources/files/positions/source_files.h"
#include "shared/base/backoff.h"

namespace rollway::sources::files {

// Keeps deleted files until their lines are acknowledged.
//
// A deleted file lasts only while it is open. So if its lines have to wait, or at a clean stop, the part that
// is not acknowledged is copied to DATA_DIR/deleted, and reading goes on there. A copy is a sparse file with
// the offsets of its original. Copies are written on a worker, one job at a time.
class DeletedFiles {
 public:
  DeletedFiles(Node& node, std::list<SourceFiles>& sources) : node_(node), sources_(sources) {}

  // Finds the copies that positions name. Removes the others, unless positions were lost to damage.
  void load(bool has_lost_positions);

  struct Review {
    bool holds_any = false;     // so another review is due
    bool has_released = false;  // a file was closed for good; it may continue in an archive, so scan
  };

  // Copies, closes or releases each deleted file of a source. Their lengths must be up to date. `limit`
  // bounds both their unacknowledged bytes and the disk space that the open ones keep in use. Past
  // `max_open`, the oldest are copied and closed at once.
  Review review(SourceFiles& source, uint64_t limit, size_t max_open);

  // Throws Error.
  Fd open_copy(const TrackedFile& file) const;
  void drop_copy(TrackedFile& file);

  // For a stop: copies all unacknowledged bytes of deleted files. Failures go to Node::report_unsaved().
  void close(Callback done);
  bool is_writing() const { return is_writing_; }
  void report(status::Node& status) const;

  // A rotated or deleted file that is unchanged for this long is assumed to have no writer.
  static constexpr Millis kQuietTime = 5s;

 private:
  struct Request {
    std::shared_ptr<SavedCopy> copy;
    std::shared_ptr<OpenFile> original;
    std::string glob_path;
    std::string path;
    std::vector<ByteRange> ranges;
    std::optional<Error> failure;
  };

  std::string path_of(const SavedCopy& copy) const { return fmt::format("{}/{}", folder_, copy.number); }
  void save(TrackedFile& file);
  void write_next();
  void finish(const Request& request);
  void release(TrackedFile& file);

  Node& node_;
  std::list<SourceFiles>& sources_;
  const std::string folder_ = node_.settings.data_dir + "/deleted";
  Backoff retry_{5s, 5s};
  std::vector<Request> waiting_;
  bool is_writing_ = false;
  std::optional<std::string> trouble_;
  Callback on_closed_;
  Lifetime lifetime_;
};

}  // namespace rollway::sources::files

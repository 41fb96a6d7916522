#include "node/sources/files/file_tailer.h"
#include "node/sources/files/scanning/shred.h"
#include "shared/log/log.h"

namespace rollway::sources::tail {
namespace {

files::ScanOptions coverage_of(const SourceSetup& setup) {
  const Json& options = setup.normalised;
  files::ScanOptions options;
  options.patterns = options["paths"].texts();
  options.rotated_patterns = options["rotated_paths"].texts();
  options.starts_at_end = options["start"].text() == "end";
  if (options.has("ignore_older")) options.ignore_older = options["ignore_older"].millis();
  if (options.has("take_over") &&
      !setup.node.resource<files::Positions>().has_run(setup.topology, setup.name)) {
    const std::string& path = options["take_over"].text();
    try {
      options.take_over.emplace(path, setup.node.permissions);
    } catch (const Error& error) {
      throw error.at("take_over");
    }
    log::info("{}/{}: {} has the positions of {} files", setup.topology, setup.name, path,
              options.take_over->size());
  }
  return options;
}

class Tail : public files::FileTailer {
 public:
  explicit Tail(const SourceSetup& setup)
      : files::FileTailer(setup, coverage_of(setup)),
        unterminated_timeout_(setup.normalised["unterminated_timeout"].millis()) {}

 private:
  // A file that was empty when last seen has no content by which to notice that shred has written over it.
  void check_is_readable(const files::TrackedFile& file) const override {
    files::OpenFile& handle = *file.handle;
    handle.check_is_readable();
    if (handle.length() >= files::kMinRandomSample && files::looks_shredded(handle) &&
        handle.current_path() != file.live_path)
      throw Error(files::describe_shredded(file.path));
  }

  void reach_end(files::TrackedFile& file) override {
    const bool is_archive = file.handle && file.handle->is_compressed();
    if (is_archive && file.handle->is_unfinished()) return;
    if (is_once_) return finish(file);
    const bool is_left_behind = file.generation != 0 || is_archive;
    expire(file, is_left_behind && (unterminated_timeout_ == 0ms || unterminated_timeout_ > kQuietTime)
                     ? kQuietTime
                     : unterminated_timeout_);
  }

  const Millis unterminated_timeout_;
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<Tail>(setup); }

}  // namespace rollway::sources::tail

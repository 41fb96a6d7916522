#include "node/sources/files/file_tailer.h"
#include "node/sources/files/scanning/shred.h"
#include "shared/log/log.h"

namespace rollway::sources::tail {
namespace {

files::ScanOptions coverage_of(const SourceSetup& setup) {
  const Json& options = setup.normalised;
  files::ScanOptions coverage;
  coverage.patterns = options["paths"].texts();
  coverage.rotated_patterns = options["rotated_paths"].texts();
  coverage.starts_at_end = options["start"].text() == "end";
  if (options.has("ignore_older")) coverage.ignore_older = options["ignore_older"].millis();
  if (options.has("take_over") &&
      !setup.node.resource<files::Positions>().has_run(setup.topology, setup.name)) {
    const std::string& path = options["take_over"].text();
    try {
      coverage.take_over.emplace(path, setup.node.permissions);
    } catch (const Error& error) {
      throw error.at("take_over");
    }
    log::info("{}/{}: {} has the positions of {} files", setup.topology, setup.name, path,
              coverage.take_over->size());
  }
  return coverage;
}

class Tail : public files::FileTailer {
 public:
  explicit Tail(const SourceSetup& setup)
      : files::FileTailer(setup, coverage_of(setup)),
        patience_(setup.normalised["unterminated_timeout"].millis()) {}

 private:
  // A file that was empty when last seen has no content by which to notice that shred has written over it.
  void check_is_readable(const files::TrackedFile& file) const override {
    files::OpenFile& content = *file.content;
    content.check_is_readable();
    if (content.length() >= files::kMinRandomSample && files::looks_shredded(content) &&
        content.current_path() != file.home)
      throw Error(files::describe_shredded(file.path));
  }

  void reach_end(files::TrackedFile& file) override {
    const bool is_archive = file.content && file.content->is_compressed();
    if (is_archive && file.content->is_unfinished()) return;
    if (is_once_) return finish(file);
    const bool is_left_behind = file.generation != 0 || is_archive;
    expire(file, is_left_behind && (patience_ == 0ms || patience_ > kQuietTime) ? kQuietTime : patience_);
  }

  const Millis patience_;
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<Tail>(setup); }

}  // namespace rollway::sources::tail

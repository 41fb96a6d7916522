#include <sys/stat.h>

#include <map>

#include "node/sinks/common/line_sink.h"
#include "node/sinks/file/output_path.h"
#include "node/sinks/file/rolling_files.h"
#include "shared/base/text.h"
#include "shared/log/log.h"

namespace rollway::sinks::file {
namespace {

// Sorts the lines into their files, so that each file is opened and synced once for a whole group.
class FileWriter : public LineWriter {
 public:
  FileWriter(Node& node, const Json& options) : path(options["path"].text()), files(node, options) {}

  std::string write(std::vector<EncodedBatch>& batches) override {
    LinesByFile by_file;
    for (EncodedBatch& encoded : batches) sort(encoded, by_file);
    std::string trouble;
    for (const auto& [file, group] : by_file) {
      std::string objection = path.objection_to(file);
      size_t written = 0;
      try {
        while (objection.empty() && written < group.lines.size()) {
          written += files.append(file, std::span(group.lines).subspan(written), group.origins);
        }
      } catch (const Error& error) {
        // With no errno it is the node's own refusal of what a field named, which waiting will not change.
        (path.has_fields() && error.code() == 0 ? objection : trouble) = error.what();
      }
      for (const auto& [encoded, index] : std::span(group.events).subspan(written)) {
        if (objection.empty()) {
          encoded->unsent.push_back(index);
        } else {
          encoded->refused.push_back({index, "bad_path", objection});
        }
      }
    }
    return trouble;
  }

  const OutputPath path;
  RollingFiles files;

 private:
  struct FileLines {
    std::vector<std::string_view> lines;
    std::vector<std::pair<EncodedBatch*, size_t>> events;
    std::vector<uint64_t> origins;
  };
  using LinesByFile = std::map<std::string, FileLines, std::less<>>;

  void sort(EncodedBatch& encoded, LinesByFile& by_file) const {
    const Batch& batch = *encoded.delivery.batch;
    std::string scratch;
    FileLines* group = nullptr;
    for (size_t i = 0; i < batch.events.size(); ++i) {
      const Event& event = batch.events[i];
      if (i == 0 || !event.fields.same_as(batch.events[i - 1].fields)) {
        const std::optional<std::string_view> file = path.render(event, batch, scratch);
        group = file ? &lines_for(*file, by_file) : nullptr;
        if (group != nullptr && (group->origins.empty() || group->origins.back() != batch.origin))
          group->origins.push_back(batch.origin);
      }
      if (group == nullptr) {
        encoded.refused.push_back({i, "missing_field", encoded.refused.empty() ? missing_field(event) : ""});
        continue;
      }
      group->lines.push_back(encoded.lines[i]);
      group->events.emplace_back(&encoded, i);
    }
  }

  static FileLines& lines_for(std::string_view file, LinesByFile& by_file) {
    const auto found = by_file.find(file);
    return found != by_file.end() ? found->second : by_file[std::string(file)];
  }

  std::string missing_field(const Event& event) const {
    std::vector<std::string> names = path.pattern().fields();
    std::erase_if(names, [&](const std::string& name) {
      const Value* value = FieldPath(name).get(event.fields);
      return value != nullptr && !value->is_null();
    });
    return fmt::format("the event has no {} for the sink's path; give a fallback, as in %{{field:other}}",
                       join(names, " or "));
  }
};

class FileSink : public LineSink {
 public:
  FileSink(const SinkSetup& setup, const std::shared_ptr<FileWriter>& writer)
      : LineSink(setup, "file:" + setup.normalised["path"].text(), setup.node.disk, writer),
        disk_(setup.node.disk),
        writer_(writer),
        roll_interval_(setup.normalised["roll_interval"].integer()),
        timer_(setup.node.loop) {}

  void start() override {
    // Now, since no event may come for that file again.
    disk_.run([writer = writer_] { writer->files.recover(); }, [](const std::optional<Error>&) {});
    if (roll_interval_ > 0) schedule_roll();
  }

 private:
  void schedule_roll() {
    timer_.start(Millis(roll_interval_ - epoch_millis() % roll_interval_ + 1), [this] {
      disk_.run([writer = writer_] { writer->files.roll_idle(); },
                [](const std::optional<Error>& failure) {
                  if (failure) log::warning("a file sink could not roll: {}", failure->what());
                });
      schedule_roll();
    });
  }

  Workers& disk_;
  std::shared_ptr<FileWriter> writer_;
  int64_t roll_interval_;
  Timer timer_;
};

// What cannot be written just now, such as a volume that is not mounted yet, is trouble and no rejection.
void check_path(const OutputPath& path, const Permissions& permissions) {
  if (!path.pattern().is_constant()) return permissions.check_path(path.folder() + ".", FileAccess::kWrite);
  const std::string file(path.pattern().prefix());
  struct stat info{};
  if (::stat(file.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
    throw Error("{} is not a regular file; name one, or use a console or null sink", file);
  }
  permissions.check_path(file, FileAccess::kWrite);
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  const auto writer = std::make_shared<FileWriter>(setup.node, setup.normalised);
  try {
    check_path(writer->path, setup.node.permissions);
  } catch (const Error& error) {
    throw error.at("path");
  }
  return std::make_unique<FileSink>(setup, writer);
}

}  // namespace rollway::sinks::file

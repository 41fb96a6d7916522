#include "node/runtime/prepare_jobs.h"
#include "node/sinks/common/line_sink.h"
#include "node/sinks/file/output_path.h"
#include "node/sinks/file/rolling_files.h"
#include "shared/log/log.h"

namespace rollway::sinks::file {
namespace {

using catalog::sinks::FileOptions;

// Groups the lines by file, so that each file is opened and synced once for all the batches of a write.
class FileWriter : public LineWriter {
 public:
  FileWriter(Node& node, const FileOptions& options) : path(options.path), files(node, options) {}

  std::optional<Error> write(std::span<EncodedBatch> batches) override {
    LinesByFile by_file;
    for (EncodedBatch& batch : batches) group_by_file(batch, by_file);
    std::optional<Error> failure;
    for (const auto& [file, group] : by_file) {
      std::optional<RejectionCause> bad_path;
      size_t written = 0;
      try {
        path.check(file);
        while (written < group.lines.size())
          written += files.append(file, std::span(group.lines).subspan(written), group.origins);
      } catch (const Error& error) {
        // A failed system call may succeed later. A path that a field made invalid or forbidden never will.
        if (path.has_fields() && error.kind() != Error::Kind::kSystem) {
          bad_path = RejectionCause{"bad_path", error.what()};
        } else {
          failure = error;
        }
      }
      for (const auto& [batch, index] : std::span(group.events).subspan(written))
        bad_path ? batch->reject(index, *bad_path) : batch->outcome.mark_unsent(index);
    }
    return failure;
  }

  const OutputPath path;
  RollingFiles files;

 private:
  struct FileLines {
    std::vector<std::string_view> lines;
    std::vector<std::pair<EncodedBatch*, size_t>> events;  // the batch and index of each line
    std::vector<uint64_t> origins;
  };
  using LinesByFile = std::map<std::string, FileLines, std::less<>>;

  void group_by_file(EncodedBatch& encoded, LinesByFile& by_file) const {
    const Batch& batch = *encoded.outcome.batch();
    std::string scratch;
    std::optional<RejectionCause> missing;
    FileLines* group = nullptr;
    for (size_t i = 0; i < batch.events.size(); ++i) {
      const Event& event = batch.events[i];
      // Consecutive events often share their fields, and so their path.
      if (i == 0 || !event.fields.same_as(batch.events[i - 1].fields)) {
        const std::optional<std::string_view> file = path.render(event, batch, scratch);
        group = file ? &lines_for(*file, by_file) : nullptr;
        if (group != nullptr && (group->origins.empty() || group->origins.back() != batch.origin))
          group->origins.push_back(batch.origin);
      }
      if (group == nullptr) {
        if (!missing) missing = RejectionCause{"missing_field", path.describe_missing(event)};
        encoded.reject(i, *missing);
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
};

class FileSink : public LineSink {
 public:
  FileSink(const SinkSetup& setup, const FileOptions& options, const std::shared_ptr<FileWriter>& writer)
      : LineSink(setup, options.codec.form, "file:" + options.path, writer, options.linger_time()),
        intents_(setup.node.resource<WriteIntents>()),
        writer_(writer),
        timer_(setup.node.loop) {}

  void start() override {
    // It does not wait for a write, since the file with the unfinished line may never get another event.
    intents_.recover_in_background();
    if (const std::optional<Millis> interval = writer_->files.options().roll_interval)
      schedule_roll(*interval);
  }

 private:
  void schedule_roll(Millis interval) {
    timer_.start(interval - Millis(epoch_millis()) % interval + 1ms, [this, interval] {
      schedule_roll(interval);
      if (std::exchange(is_rolling_, true)) return;
      worker().run([writer = writer_] { writer->files.roll_idle(); },
                   lifetime_.guard([this](const std::optional<Error>& failure) {
                     is_rolling_ = false;
                     if (failure) log::warning("a file sink could not roll its file: {}", failure->what());
                   }));
    });
  }

  WriteIntents& intents_;
  std::shared_ptr<FileWriter> writer_;
  bool is_rolling_ = false;
  Timer timer_;
  Lifetime lifetime_;
};

void check_path(const OutputPath& path, Node& node) {
  node.resource<PrepareJobs>().use_file("write", path.fixed_part(), [path, &permissions = node.permissions] {
    path.check_fixed_part(permissions);
    return true;
  });
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  const auto options = setup.options<FileOptions>();
  const auto writer = std::make_shared<FileWriter>(setup.node, options);
  in_option("path", [&] { check_path(writer->path, setup.node); });
  return std::make_unique<FileSink>(setup, options, writer);
}

}  // namespace rollway::sinks::file

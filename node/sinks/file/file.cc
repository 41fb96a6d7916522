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

  std::string write(std::vector<Parcel>& parcels) override {
    Piles piles;
    for (Parcel& parcel : parcels) sort(parcel, piles);
    std::string trouble;
    for (const auto& [file, pile] : piles) {
      std::string objection = path.objection_to(file);
      size_t written = 0;
      try {
        while (objection.empty() && written < pile.lines.size()) {
          written += files.append(file, std::span(pile.lines).subspan(written), pile.origins);
        }
      } catch (const Error& error) {
        // With no errno it is the node's own refusal of what a field named, which waiting will not change.
        (path.has_fields() && error.code() == 0 ? objection : trouble) = error.what();
      }
      for (const auto& [parcel, index] : std::span(pile.events).subspan(written)) {
        if (objection.empty()) {
          parcel->unsent.push_back(index);
        } else {
          parcel->refused.push_back({index, "bad_path", objection});
        }
      }
    }
    return trouble;
  }

  const OutputPath path;
  RollingFiles files;

 private:
  struct Pile {
    std::vector<std::string_view> lines;
    std::vector<std::pair<Parcel*, size_t>> events;
    std::vector<uint64_t> origins;
  };
  using Piles = std::map<std::string, Pile, std::less<>>;

  void sort(Parcel& parcel, Piles& piles) const {
    const Batch& batch = *parcel.delivery.batch;
    std::string scratch;
    Pile* pile = nullptr;
    for (size_t i = 0; i < batch.events.size(); ++i) {
      const Event& event = batch.events[i];
      if (i == 0 || !event.fields.same_as(batch.events[i - 1].fields)) {
        const std::optional<std::string_view> file = path.render(event, batch, scratch);
        pile = file ? &pile_for(*file, piles) : nullptr;
        if (pile != nullptr && (pile->origins.empty() || pile->origins.back() != batch.origin))
          pile->origins.push_back(batch.origin);
      }
      if (pile == nullptr) {
        parcel.refused.push_back({i, "missing_field", parcel.refused.empty() ? missing_field(event) : ""});
        continue;
      }
      pile->lines.push_back(parcel.lines[i]);
      pile->events.emplace_back(&parcel, i);
    }
  }

  static Pile& pile_for(std::string_view file, Piles& piles) {
    const auto found = piles.find(file);
    return found != piles.end() ? found->second : piles[std::string(file)];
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
    if (roll_interval_ > 0) plan_roll();
  }

 private:
  void plan_roll() {
    timer_.start(Millis(roll_interval_ - epoch_millis() % roll_interval_ + 1), [this] {
      disk_.run([writer = writer_] { writer->files.roll_idle(); },
                [](const std::optional<Error>& failure) {
                  if (failure) log::warning("a file sink could not roll: {}", failure->what());
                });
      plan_roll();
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
  struct stat facts{};
  if (::stat(file.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode)) {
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

#include "shared/catalog/sinks/hdfs.h"

#include "node/sinks/hdfs/file_upload.h"
#include "node/sinks/hdfs/folder_check.h"
#include "node/sinks/hdfs/paths.h"
#include "node/sinks/hdfs/sequence_file.h"

namespace rollway::sinks::hdfs {
namespace {

using catalog::sinks::HdfsOptions;

bool is_text(const HdfsOptions& options) { return options.format == HdfsOptions::FileFormat::kText; }

// Hadoop chooses the codec of a text file by the end of its name. A SequenceFile names its own.
std::string file_suffix(const HdfsOptions& options) {
  if (!is_text(options)) return options.file_suffix.value_or(".seq");
  if (!options.file_suffix) return objects::line_suffix(options.objects);
  const std::string_view compressed = suffix_of(options.objects.compression);
  return options.file_suffix->ends_with(compressed) ? *options.file_suffix
                                                    : *options.file_suffix + std::string(compressed);
}

class HdfsStore : public objects::ObjectStore {
 public:
  HdfsStore(Node& node, HdfsOptions options) : options_(std::move(options)), name_nodes_(node, options_) {}

  net::Pending check(SinkDryRun::OnProbe done) override {
    return check_folder(name_nodes_, text::Template(options_.path), std::move(done));
  }

  net::Pending upload(objects::Upload upload, std::function<void(objects::UploadResult)> done) override {
    const std::string name = options_.file_prefix.value_or("") + upload.name + file_suffix(options_);
    return upload_file(name_nodes_, options_, std::move(upload), name, std::move(done));
  }

 private:
  const HdfsOptions options_;
  NameNodes name_nodes_;
};

objects::Destination destination_of(Node& node, const HdfsOptions& options) {
  return {
      .options = options.objects,
      .option = "path",
      .pattern = text::Template(options.path),
      .find_fault = find_path_fault,
      .make_encoder =
          [shared = options.objects, has_lines = is_text(options)] {
            return has_lines ? objects::make_line_encoder(shared)
                             : make_sequence_file_encoder(shared.codec.form, shared.compression);
          },
      .store = std::make_shared<HdfsStore>(node, options),
  };
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  return objects::make_sink(setup, destination_of(setup.node, setup.options<HdfsOptions>()));
}

std::unique_ptr<SinkDryRun> make_dry_run(const DryRunSetup& setup) {
  return objects::make_dry_run(setup.node, destination_of(setup.node, setup.options<HdfsOptions>()));
}

}  // namespace rollway::sinks::hdfs

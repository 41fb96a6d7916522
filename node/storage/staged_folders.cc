#include "node/storage/staged_folders.h"

#include "node/storage/disk.h"
#include "shared/base/units.h"

namespace rollway::storage {

StagedFolders::StagedFolders(Node& node) : root_(node.settings.data_dir + "/staged") {
  for (const std::string& topology : list_named_folders(root_)) {
    for (const std::string& sink : list_named_folders(fmt::format("{}/{}", root_, topology))) {
      const std::string folder = fmt::format("{}/{}/{}", root_, topology, sink);
      uint64_t bytes = 0;
      for (const std::string& name : list_folder(folder))
        bytes += file_size(fmt::format("{}/{}", folder, name));
      if (bytes > 0) unclaimed_[{topology, sink}] = bytes;
    }
  }
}

std::string StagedFolders::claim(const std::string& topology, const std::string& sink) {
  unclaimed_.erase({topology, sink});
  return fmt::format("{}/{}/{}", root_, topology, sink);
}

void StagedFolders::report(status::Node& status) const {
  if (unclaimed_.empty()) return;
  const auto& [names, bytes] = *unclaimed_.begin();
  status.staged.trouble = fmt::format(
      "{0} of events are staged for sinks.{2} of {1}, which does not run; add an s3 or hdfs sink of that "
      "name, or delete "
      "{3}/{1}/{2}",
      format_size(bytes), names.first, names.second, root_);
}

}  // namespace rollway::storage

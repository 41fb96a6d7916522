#include "node/sinks/hdfs/folder_check.h"

#include "node/sinks/common/dry_run.h"
#include "node/sinks/hdfs/paths.h"
#include "shared/base/path.h"

namespace rollway::sinks::hdfs {
namespace {

using enum Fault::Kind;

class FolderCheck {
 public:
  FolderCheck(NameNodes& name_nodes, const text::Template& path, SinkDryRun::OnProbe done)
      : name_nodes_(name_nodes),
        has_subfolders_(!path.is_constant()),
        wanted_(folder_for(
            path.prefix().substr(0, has_subfolders_ ? path.prefix().rfind('/') : std::string::npos))),
        folder_(wanted_),
        done_(std::move(done)) {
    look_up();
  }

 private:
  void look_up() {
    request_ = name_nodes_.send(get_file_status(folder_), [this](const Reply& reply) { on_status(reply); });
  }

  void on_status(const Reply& reply) {
    if (reply.is(kNotFound) && folder_ != "/") {
      folder_ = folder_for(folder_of(folder_));
      return look_up();
    }
    if (reply.fault) return finish(probe_fails(reply.fault->detail));
    if (reply.result["type"].text() == "FILE") {
      return finish(probe_fails(
          fmt::format(R"({} at {} is a file; move it, or change "path")", folder_, reply.url.origin())));
    }
    request_ = name_nodes_.send({"GET", "CHECKACCESS", folder_, {{"fsaction", "-wx"}}},
                                [this](const Reply& access) { finish(verdict_on(access)); });
  }

  Probe verdict_on(const Reply& access) const {
    const std::string server = access.url.origin();
    if (!access.fault)
      return probe_delivers(
          fmt::format("{} at {} may be {}", wanted_, server, folder_ == wanted_ ? "written" : "made"));
    if (access.is(kUnsupported))
      return probe_unknown(
          fmt::format("{} answers, but cannot tell whether {} may be written", server, folder_));
    // Someone else may make the folders that events choose, and give them to the user.
    if (access.is(kRefused) && has_subfolders_ && folder_ == wanted_)
      return probe_unknown("only subfolders that exist can work, since " + access.fault->detail);
    return probe_fails(access.fault->detail);
  }

  void finish(Probe probe) { std::exchange(done_, nullptr)(std::move(probe)); }

  NameNodes& name_nodes_;
  const bool has_subfolders_;
  const std::string wanted_;
  std::string folder_;  // it, or one above it
  SinkDryRun::OnProbe done_;
  net::Pending request_;
};

}  // namespace

net::Pending check_folder(NameNodes& name_nodes, const text::Template& path, SinkDryRun::OnProbe done) {
  return std::make_shared<FolderCheck>(name_nodes, path, std::move(done));
}

}  // namespace rollway::sinks::hdfs

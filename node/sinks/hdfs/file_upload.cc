#include "node/sinks/hdfs/file_upload.h"

#include "node/sinks/hdfs/paths.h"
#include "shared/base/path.h"
#include "shared/base/random.h"
#include "shared/base/text.h"

namespace rollway::sinks::hdfs {
namespace {

using catalog::sinks::HdfsOptions;
using objects::UploadResult;
using enum Fault::Kind;

// A NameNode goes on choosing a dead DataNode for ten minutes, and always chooses one on the client's host.
constexpr size_t kMaxDataNodes = 3;

UploadResult::Kind upload_kind_of(Fault::Kind kind) {
  switch (kind) {
    // A gateway or an old release may reject or garble some characters, and so these may depend on the path.
    case kRefused:
    case kUnsupported:
    case kNotFound:
      return UploadResult::Kind::kRefused;
    case kBusy:
      return UploadResult::Kind::kThrottled;
    case kTooLarge:
      return UploadResult::Kind::kTooLarge;
    default:
      return UploadResult::Kind::kFailed;
  }
}

UploadResult result_of(const Fault& fault) {
  return {upload_kind_of(fault.kind), fault.detail, fault.retry_after};
}

class FileUpload {
 public:
  FileUpload(NameNodes& name_nodes, const HdfsOptions& options, objects::Upload upload,
             std::string_view file_name, std::function<void(UploadResult)> done)
      : name_nodes_(name_nodes),
        options_(options),
        body_(std::move(upload.body)),
        final_path_(path_in(folder_for(upload.partition), file_name)),
        temporary_folder_(path_in(folder_for(upload.partition), fmt::format(".{}.tmp", upload.stem))),
        done_(std::move(done)) {
    send(get_file_status(final_path_), &FileUpload::on_final_status);
  }

 private:
  void send(Operation operation, void (FileUpload::*next)(const Reply&)) {
    request_ =
        name_nodes_.send(std::move(operation), [this, next](const Reply& reply) { (this->*next)(reply); });
  }

  void on_final_status(const Reply& reply) {
    if (!reply.fault) return clean_up();
    if (!reply.is(kNotFound)) return finish(result_of(*reply.fault));
    send({"PUT",
          "MKDIRS",
          temporary_folder_,
          {{"permission", folder_permission(options_.permission)}},
          "boolean"},
         &FileUpload::on_folder_made);
  }

  void on_folder_made(const Reply& reply) { reply.fault ? fail(*reply.fault) : create(); }

  void create() {
    temporary_path_ = path_in(temporary_folder_, fmt::format(".{}.tmp", random_token(8)));
    // Without its parents, a request that arrives after the clean-up makes nothing. SYNC_BLOCK has the
    // DataNodes sync each block, since the node's own copy is deleted next.
    Operation operation{"PUT",
                        "CREATE",
                        temporary_path_,
                        {{"createparent", "false"},
                         {"createflag", "CREATE,SYNC_BLOCK"},
                         {"permission", options_.permission}}};
    if (options_.replication)
      operation.parameters.emplace_back("replication", std::to_string(*options_.replication));
    if (!failed_hosts_.empty())
      operation.parameters.emplace_back("excludedatanodes", join(failed_hosts_, ","));
    send(std::move(operation), &FileUpload::on_redirect);
  }

  void on_redirect(const Reply& reply) {
    // If no other DataNode is left, the failure of the last is the better explanation.
    if (reply.fault) return fail(reply.is(kOther) ? data_node_fault_.value_or(*reply.fault) : *reply.fault);
    net::HttpCall call{.method = "PUT", .body = body_};
    try {
      call.url = redirect_target(reply.url, reply.location, temporary_path_);
    } catch (const Error& error) {
      return fail({kOther, fmt::format("cannot write through {}: {}", reply.url.origin(), error.what())});
    }
    call.set_header("Content-Type", "application/octet-stream");  // HttpFS takes no other
    call.set_header("X-XSRF-HEADER", "rollway");
    request_ = name_nodes_.client().send(call, [this, url = call.url](const net::HttpResponse& response,
                                                                      const std::optional<Error>& failure) {
      if (!failure) return on_written(url, response);
      on_data_node_failed(url, {kOther, fmt::format("{}; the node must reach each DataNode by the name that "
                                                    "the NameNode gives, or use HttpFS",
                                                    failure->what())});
    });
  }

  void on_data_node_failed(const Url& url, Fault fault) {
    data_node_fault_ = std::move(fault);
    failed_hosts_.push_back(url.address.host);
    failed_hosts_.size() < kMaxDataNodes ? create() : fail(*data_node_fault_);
  }

  void on_written(const Url& url, const net::HttpResponse& response) {
    if (response.is_success())
      return send(get_file_status(temporary_path_), &FileUpload::on_temporary_status);
    Fault fault = fault_of(response, url.origin());
    // A proxy answers so for a DataNode that it cannot reach.
    if (response.status < 500 || fault.kind != kUnavailable || fault.retry_after) return fail(fault);
    fault.kind = kOther;
    on_data_node_failed(url, std::move(fault));
  }

  void on_temporary_status(const Reply& reply) {
    if (reply.fault) return fail(*reply.fault);
    if (const int64_t size = reply.result["length"].integer(); std::cmp_not_equal(size, body_.size)) {
      return fail(
          {kOther, fmt::format("{} has {} bytes of a file of {}; check what is between the node and HDFS",
                               reply.url.origin(), size, body_.size)});
    }
    send({"PUT", "RENAME", temporary_path_, {{"destination", final_path_}}, "boolean"},
         &FileUpload::on_renamed);
  }

  void on_renamed(const Reply& reply) {
    if (!reply.fault && reply.result.flag()) return clean_up();
    if (reply.fault && !reply.is(kNotFound)) return fail(*reply.fault);
    // It may have gone to a second NameNode after the first had done it.
    send(get_file_status(final_path_), &FileUpload::on_status_after_rename);
  }

  void on_status_after_rename(const Reply& reply) {
    if (!reply.fault) return clean_up();
    if (!reply.is(kNotFound)) return fail(*reply.fault);
    fail({kRefused, fmt::format("{} did not rename a temporary file; see its log", reply.url.origin())});
  }

  void fail(const Fault& fault) {
    result_ = result_of(fault);
    fault.kind == kUnavailable ? finish(result_) : clean_up();  // the retry cleans up
  }

  void clean_up() {
    send({"DELETE", "DELETE", temporary_folder_, {{"recursive", "true"}}, "boolean"},
         &FileUpload::on_cleaned_up);
  }

  // A stored file counts as failed until its temporary folder is gone, so that a retry removes that. If
  // that is refused, retries would only make dead letters of events that are stored.
  void on_cleaned_up(const Reply& reply) {
    const bool is_left = reply.fault && upload_kind_of(reply.fault->kind) != UploadResult::Kind::kRefused;
    finish(is_left && result_.kind == UploadResult::Kind::kStored ? result_of(*reply.fault) : result_);
  }

  void finish(UploadResult result) { std::exchange(done_, nullptr)(std::move(result)); }

  NameNodes& name_nodes_;
  const HdfsOptions& options_;
  const net::HttpBody body_;
  const std::string final_path_;
  const std::string temporary_folder_;
  std::function<void(UploadResult)> done_;
  std::string temporary_path_;
  std::vector<std::string> failed_hosts_;
  std::optional<Fault> data_node_fault_;
  UploadResult result_;
  net::Pending request_;
};

}  // namespace

net::Pending upload_file(NameNodes& name_nodes, const HdfsOptions& options, objects::Upload upload,
                         std::string_view file_name, std::function<void(UploadResult)> done) {
  return std::make_shared<FileUpload>(name_nodes, options, std::move(upload), file_name, std::move(done));
}

}  // namespace rollway::sinks::hdfs

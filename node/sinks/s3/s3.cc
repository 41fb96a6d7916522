#include "shared/catalog/sinks/s3.h"

#include "node/protocols/aws/signer.h"
#include "node/sinks/objects/object_store.h"
#include "node/sinks/s3/requests.h"
#include "node/sinks/s3/responses.h"
#include "shared/log/log.h"

namespace rollway::sinks::s3 {
namespace {

using catalog::sinks::S3Options;
using Verdict = SinkDryRun::Probe::Verdict;

constexpr size_t kMaxKeySize = 1024;
// An object's name without the node's id: the time, the random part, and the number of a part.
constexpr size_t kMaxNameOverhead = 64;
// Should a store keep it, Athena, Hive and Spark pass over a name with this start.
constexpr std::string_view kCheckName = "_rollway-check";

net::HttpClient::Settings client_settings(Node& node, const S3Options& options) {
  auto settings = net::HttpClient::Settings::of(options.objects.client, node.permissions);
  settings.signer = protocols::aws::make_signer(node, options.aws, "s3", settings);
  return settings;
}

// The prefix that an event would get now, if that does not depend on its fields.
std::optional<std::string> current_prefix(const text::Template& pattern) {
  if (!pattern.fields().empty()) return std::nullopt;
  Batch batch;
  batch.received = epoch_millis();
  std::string scratch;
  return std::string(pattern.render(Event(), batch, scratch).value_or(""));
}

// Stores each object with one PutObject, which is atomic. So a crash leaves no unfinished upload.
class S3Store : public objects::ObjectStore {
 public:
  S3Store(Node& node, const S3Options& options)
      : bucket_(Bucket::of(options, protocols::aws::Environment::of_process())),
        pattern_(options.prefix),
        suffix_(objects::line_suffix(options.objects)),
        client_(node, client_settings(node, options)) {}

  net::Pending check(SinkDryRun::OnProbe done) override {
    return check_bucket({Verdict::kUnknown, bucket_.url.shown() + " answers"}, done);
  }

  net::Pending probe(SinkDryRun::OnProbe done) override {
    const std::optional<std::string> prefix = current_prefix(pattern_);
    const std::string key = fmt::format("{}{}{}", prefix ? *prefix : pattern_.prefix(), kCheckName, suffix_);
    const auto request = std::make_shared<net::Pending>();
    *request = put(put_mismatched_object(bucket_, key),
                   [this, key, is_real = prefix.has_value(), done = std::move(done), &current = *request](
                       const net::HttpResponse& response, const std::optional<Error>& failure) {
                     if (failure) return done({Verdict::kFails, failure->what()});
                     const SinkDryRun::Probe probe = judge_check(response, bucket_, is_real);
                     if (response.is_success() && probe.verdict == Verdict::kDelivers) {
                       // This store verifies no digest, and has kept the body.
                       current =
                           client_.send(delete_object(bucket_, key), [=](const auto&...) { done(probe); });
                     } else if (probe.verdict == Verdict::kUnknown) {
                       current = check_bucket(probe, done);
                     } else {
                       done(probe);
                     }
                   });
    return request;
  }

  net::Pending upload(objects::Upload upload, std::function<void(objects::UploadResult)> done) override {
    return put(put_object(bucket_, upload.partition + upload.name + suffix_, std::move(upload.body)),
               [this, done = std::move(done)](const net::HttpResponse& response,
                                              const std::optional<Error>& failure) {
                 done(failure ? objects::UploadResult{objects::UploadResult::Kind::kFailed, failure->what()}
                              : judge_upload(response, bucket_));
               });
  }

 private:
  // MinIO denies a PutObject before it looks at the signature. For a read, it does so afterwards.
  net::Pending check_bucket(const SinkDryRun::Probe& unknown, const SinkDryRun::OnProbe& done) const {
    return client_.send(list_no_objects(bucket_), [this, unknown, done](const net::HttpResponse& response,
                                                                        const std::optional<Error>& failure) {
      const auto fault = failure ? failure->what() : find_bucket_fault(response, bucket_);
      done(fault ? SinkDryRun::Probe{Verdict::kFails, *fault} : unknown);
    });
  }

  // Sends the call on the condition that its key is free. A store that does not implement that gets it
  // without: a name is never used for other events, so an object can only be replaced by the same lines.
  net::Pending put(const net::HttpCall& call, net::HttpClient::Done done) {
    if (!takes_conditions_) return client_.send(call, std::move(done));
    net::HttpCall conditional = call;
    conditional.set_header("If-None-Match", "*");
    const auto request = std::make_shared<net::Pending>();
    *request = client_.send(std::move(conditional),
                            [this, call, done = std::move(done), &current = *request](
                                net::HttpResponse response, const std::optional<Error>& failure) {
                              if (failure || response.status != 501)
                                return done(std::move(response), failure);
                              current = put_without_condition(call, done);
                            });
    return request;
  }

  net::Pending put_without_condition(const net::HttpCall& call, net::HttpClient::Done done) {
    return client_.send(call, [this, done = std::move(done)](net::HttpResponse response,
                                                             const std::optional<Error>& failure) {
      // The 501 may have been for another header, such as one for encryption.
      if (!failure && is_understood(response) && std::exchange(takes_conditions_, false))
        log::info("{} does not implement If-None-Match, so uploads go without it", bucket_.url.shown());
      done(std::move(response), failure);
    });
  }

  const Bucket bucket_;
  const text::Template pattern_;
  const std::string suffix_;
  const net::HttpClient client_;
  bool takes_conditions_ = true;
};

objects::Destination make_destination(Node& node, const S3Options& options) {
  const size_t max_prefix_size =
      kMaxKeySize - kMaxNameOverhead - node.settings.id.size() - objects::line_suffix(options.objects).size();
  const auto find_fault = [max_prefix_size](std::string_view prefix) -> std::optional<std::string> {
    if (prefix.size() <= max_prefix_size) return std::nullopt;
    return fmt::format("the prefix has over {} bytes, so a key could pass S3's limit of {}", max_prefix_size,
                       kMaxKeySize);
  };
  const text::Template pattern(options.prefix);
  if (const auto fault = find_fault(pattern.prefix())) throw Error("{}; shorten it", *fault).at("prefix");
  return {.options = options.objects,
          .option = "prefix",
          .pattern = pattern,
          .find_fault = find_fault,
          .make_encoder = [objects = options.objects] { return objects::make_line_encoder(objects); },
          .hashes_bodies = true,
          .store = std::make_shared<S3Store>(node, options)};
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  return objects::make_sink(setup, make_destination(setup.node, setup.options<S3Options>()));
}

std::unique_ptr<SinkDryRun> make_dry_run(const DryRunSetup& setup) {
  return objects::make_dry_run(setup.node, make_destination(setup.node, setup.options<S3Options>()));
}

}  // namespace rollway::sinks::s3

#include "node/sinks/common/dry_run.h"

#include "node/sinks/requests/destination.h"
#include "shared/base/units.h"

namespace rollway::sinks::requests {
namespace {

class RequestDryRun : public SinkDryRun {
 public:
  RequestDryRun(Node& node, Destination destination, ProbeRule rule)
      : destination_(std::move(destination)),
        rule_(std::move(rule)),
        client_(node, destination_.client),
        deadline_(node.loop) {}

  Preview preview(const Batch& batch) const override {
    Arena arena;
    const EncodedEvents encoded = destination_.format->encode(batch, arena);
    if (!encoded.rejections.empty()) return {.rejection = encoded.rejections.front().second.detail};
    const Record& record = encoded.records.front();
    return {.bytes = record.head.size() + record.bytes.size(),
            .is_empty = record.bytes.empty() || record.bytes == "{}"};
  }

  void probe(const std::vector<std::string>& /*topics*/, OnProbe done) override {
    done_ = std::move(done);
    deadline_.start(kProbeTimeout, [this] { finish(); });
    for (const Url& url : destination_.urls) {
      const size_t index = results_.size();
      results_.push_back(probe_fails(
          fmt::format("{} has not answered for {}", url.origin(), format_duration(kProbeTimeout))));
      exchanges_.push_back(
          client_.send(rule_.call(destination_, url),
                       [this, index](const net::HttpResponse& response, const std::optional<Error>& failure) {
                         results_[index] = failure ? probe_fails(failure->what())
                                                   : judge(destination_.urls[index], response);
                         if (++answered_ == results_.size()) finish();
                       }));
    }
  }

 private:
  Probe judge(const Url& url, const net::HttpResponse& response) const {
    Probe probe = rule_.judge(response);
    if (response.is_redirect())
      probe = probe_unknown(fmt::format("it answers with the redirect {}", response.status));
    probe.detail = one_line(fmt::format("{}: {}", url.origin(), probe.detail), kMaxProbeDetail);
    return probe;
  }

  // The best result, since one server is enough.
  void finish() {
    deadline_.cancel();
    exchanges_.clear();
    const auto rank = [](const Probe& probe) {
      return probe.verdict == Probe::Verdict::kDelivers  ? 0
             : probe.verdict == Probe::Verdict::kUnknown ? 1
                                                         : 2;
    };
    Probe best = std::ranges::min(results_, {}, rank);
    const auto failed = std::ranges::count(results_, Probe::Verdict::kFails, &Probe::verdict);
    if (failed > 0 && results_.size() > 1)
      best.detail = one_line(fmt::format("{} of {} hosts fail; {}", failed, results_.size(), best.detail),
                             kMaxProbeDetail);
    std::exchange(done_, nullptr)(std::move(best));
  }

  const Destination destination_;
  const ProbeRule rule_;
  const net::HttpClient client_;
  std::vector<Probe> results_;  // by URL
  size_t answered_ = 0;
  std::vector<net::Pending> exchanges_;
  OnProbe done_;
  Timer deadline_;
};

}  // namespace

std::unique_ptr<SinkDryRun> make_dry_run(Node& node, Destination destination, ProbeRule rule) {
  return std::make_unique<RequestDryRun>(node, std::move(destination), std::move(rule));
}

}  // namespace rollway::sinks::requests

#include "node/sinks/common/dry_run.h"
#include "node/sinks/http/http_format.h"
#include "node/sinks/requests/destination.h"

namespace rollway::sinks::http {
namespace {

using catalog::sinks::HttpOptions;

requests::Destination destination_of(Node& node, const HttpOptions& options,
                                     const std::shared_ptr<HttpFormat>& format) {
  return {node, options.request, {format->server()}, format, options.headers};
}

// Servers answer a request without events in many ways, so only a wrong login or URL says that events would
// fail.
Probe judge_probe(const net::HttpResponse& response, bool is_real_target) {
  if (!is_real_target) return probe_unknown("it answers; nothing more can be checked without an event");
  if (response.is_success()) return probe_delivers("it takes a request without events");
  if (response.status == 401 || (response.status >= 403 && response.status <= 405) || response.status == 407)
    return probe_fails(requests::judge_status(response).detail);
  return probe_unknown(fmt::format("it answers {} to a request without events", response.status));
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  const auto options = setup.options<HttpOptions>();
  return requests::make_sink(setup,
                             destination_of(setup.node, options, std::make_shared<HttpFormat>(options)));
}

std::unique_ptr<SinkDryRun> make_dry_run(const DryRunSetup& setup) {
  const auto options = setup.options<HttpOptions>();
  const auto format = std::make_shared<HttpFormat>(options);
  const std::optional<std::string> partition = format->constant_partition();
  // An empty PUT could erase what is there, so only POST is tried.
  const bool is_real_target = partition && options.method == "POST";
  const auto call = [=](const requests::Destination& destination, const Url& url) {
    if (!is_real_target) return net::HttpCall{.method = "HEAD", .url = Url::parse(url.origin())};
    net::HttpCall empty = destination.call(url, *partition, {});
    if (options.format == HttpOptions::Format::kJsonArray) empty.body = net::HttpBody::of("[]");
    return empty;
  };
  return requests::make_dry_run(
      setup.node, destination_of(setup.node, options, format),
      {call, [=](const auto& response) { return judge_probe(response, is_real_target); }});
}

}  // namespace rollway::sinks::http

#include "shared/catalog/sinks/otlp.h"

#include "node/protocols/otlp/responses.h"
#include "node/sinks/otlp/export_format.h"
#include "node/sinks/otlp/verdict.h"
#include "node/sinks/requests/destination.h"

namespace rollway::sinks::otlp {
namespace {

using catalog::sinks::OtlpOptions;

requests::Destination destination_of(Node& node, const OtlpOptions& options) {
  Url url = Url::parse(options.url);
  if (url.path == "/") url.path = protocols::otlp::kLogsPath;
  return {node,
          options.request,
          {url},
          std::make_shared<ExportFormat>(options.headers, options.resource),
          options.headers};
}

net::HttpCall empty_export(const requests::Destination& destination, const Url& url) {
  return destination.call(url, "", {});
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  return requests::make_sink(setup, destination_of(setup.node, setup.options<OtlpOptions>()));
}

std::unique_ptr<SinkDryRun> make_dry_run(const DryRunSetup& setup) {
  return requests::make_dry_run(setup.node, destination_of(setup.node, setup.options<OtlpOptions>()),
                                {empty_export, judge_probe});
}

}  // namespace rollway::sinks::otlp

#include "node/protocols/aws/signer.h"
#include "node/sinks/elasticsearch/bulk_format.h"
#include "node/sinks/elasticsearch/bulk_response.h"
#include "node/sinks/requests/destination.h"

namespace rollway::sinks::elasticsearch {
namespace {

using catalog::sinks::ElasticsearchOptions;

requests::Destination destination_of(Node& node, const ElasticsearchOptions& options) {
  std::vector<Url> urls;
  urls.reserve(options.hosts.size());
  for (const std::string& host : options.hosts) urls.push_back(Url::parse(host));
  const auto format = std::make_shared<BulkFormat>(options);
  requests::Destination destination(node, options.request, urls, format, format->headers());
  if (options.aws) {
    const bool is_serverless = urls.front().address.host.find(".aoss.") != std::string::npos;
    destination.client.signer = in_option("aws", [&] {
      return protocols::aws::make_signer(node, *options.aws, is_serverless ? "aoss" : "es",
                                         destination.client);
    });
  }
  return destination;
}

}  // namespace

std::unique_ptr<Sink> make(const SinkSetup& setup) {
  return requests::make_sink(setup, destination_of(setup.node, setup.options<ElasticsearchOptions>()));
}

std::unique_ptr<SinkDryRun> make_dry_run(const DryRunSetup& setup) {
  const auto call = [](const requests::Destination& destination, const Url& url) {
    return destination.call(url, "", {});
  };
  return requests::make_dry_run(setup.node, destination_of(setup.node, setup.options<ElasticsearchOptions>()),
                                {call, judge_empty_bulk});
}

}  // namespace rollway::sinks::elasticsearch

#include "node/protocols/aws/environment.h"

#include <unistd.h>

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/text.h"

namespace rollway::protocols::aws {
namespace {

// Two or more words and a number: "eu-west-1", "us-gov-east-1".
bool is_aws_region(std::string_view region) {
  const std::vector<std::string> parts = split(region, '-');
  const auto is_word = [](const std::string& part) {
    return !part.empty() && std::ranges::all_of(part, [](char c) { return c >= 'a' && c <= 'z'; });
  };
  return parts.size() >= 3 && std::all_of(parts.begin(), parts.end() - 1, is_word) &&
         parse_number<uint8_t>(parts.back());
}

std::string_view domain_of(std::string_view region) {
  if (region.starts_with("cn-")) return "amazonaws.com.cn";
  if (region.starts_with("eusc-")) return "amazonaws.eu";
  return "amazonaws.com";
}

}  // namespace

Environment Environment::of_process() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with("AWS_") && equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return Environment(std::move(variables));
}

std::optional<std::string> Environment::get(const std::string& name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end() || trim(found->second).empty()) return std::nullopt;
  return std::string(trim(found->second));
}

bool Environment::is_true(const std::string& name) const { return lower(get(name).value_or("")) == "true"; }

std::optional<Url> Environment::url(const std::string& name) const {
  const std::optional<std::string> text = get(name);
  try {
    return text ? std::optional(Url::parse(*text)) : std::nullopt;
  } catch (const Error& error) {
    throw Error("the node's {} is wrong: {}", name, error.what());
  }
}

std::optional<std::string> Environment::region() const {
  const std::string name = get("AWS_REGION") ? "AWS_REGION" : "AWS_DEFAULT_REGION";
  std::optional<std::string> region = get(name);
  if (region && !is_name(*region)) throw Error("the node's {} is not a region, such as eu-west-1", name);
  return region;
}

std::optional<Url> Environment::endpoint(const std::string& service) const {
  if (is_true("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) return std::nullopt;
  const std::string own = "AWS_ENDPOINT_URL_" + service;
  return url(get(own) ? own : "AWS_ENDPOINT_URL");
}

std::string choose_region(const catalog::AwsOptions& options, const Environment& environment) {
  return options.region ? *options.region : environment.region().value_or("us-east-1");
}

Url regional_endpoint(std::string_view service, std::string_view region) {
  if (!is_aws_region(region)) {
    throw Error("AWS has no region {}; write one such as \"eu-west-1\", or give the endpoint of {}",
                quote(region), service);
  }
  return Url::parse(fmt::format("https://{}.{}.{}", service, region, domain_of(region)));
}

}  // namespace rollway::protocols::aws

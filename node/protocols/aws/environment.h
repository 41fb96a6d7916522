#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "shared/base/url.h"
#include "shared/catalog/common/aws.h"

namespace rollway::protocols::aws {

// The variables that AWS's SDKs read. The machine's owner set them, so they are trusted more than a topology.
class Environment {
 public:
  static Environment of_process();
  explicit Environment(std::map<std::string, std::string> variables) : variables_(std::move(variables)) {}

  // An empty variable counts as unset.
  std::optional<std::string> get(const std::string& name) const;
  bool is_true(const std::string& name) const;
  // These throw an Error that names the variable.
  std::optional<Url> url(const std::string& name) const;
  std::optional<std::string> region() const;
  // From AWS_ENDPOINT_URL_ and `service`, such as "STS", or else from AWS_ENDPOINT_URL.
  std::optional<Url> endpoint(const std::string& service) const;

 private:
  std::map<std::string, std::string> variables_;
};

// The options' region, or else the environment's, or else us-east-1.
std::string choose_region(const catalog::AwsOptions& options, const Environment& environment);

// Where AWS has a service, such as https://sts.eu-west-1.amazonaws.com. Throws Error unless the region has
// the form of AWS's own, since other names below amazonaws.com can belong to its customers.
Url regional_endpoint(std::string_view service, std::string_view region);

}  // namespace rollway::protocols::aws

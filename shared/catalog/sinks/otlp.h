#pragma once

#include "shared/base/text.h"
#include "shared/catalog/common/http.h"

namespace rollway::catalog::sinks {

struct OtlpOptions : topology::Options {
  static constexpr std::string_view kType = "otlp";
  static constexpr const char* kHelp =
      "Sends each event as an OpenTelemetry log record, over OTLP/HTTP. See [OpenTelemetry](otlp.md).";
  static constexpr bool kCarriesFields = true;

  std::string url = required("url", url_type(),
                             "Such as `http://collector:4318`. `/v1/logs` is added to a URL without a path.");
  topology::Entries<std::string> headers =
      option("headers", Type::map(header_value_type(), header_name_type()), Json::object(),
             "Headers of each request. Write a key as `${file:PATH}`.");
  topology::Entries<std::string> resource =
      option("resource", Type::map(Type::event_template()), Json::object(),
             "Resource attributes, which replace the event's own. One whose field is missing is not set.");
  RequestOptions request{*this};

  void check(const topology::Findings& findings) const {
    request.check(url, findings);
    request.check_one_login(headers, findings);
    for (const auto& [name, value] : headers) {
      if (lower(name) == "content-type")
        findings.error("headers." + name,
                       "the sink sends Protobuf, and sets this header itself; leave it out");
    }
    for (const auto& [key, value] : resource) {
      if (key.empty())
        findings.error("resource", "an attribute has no key; give it one, such as service.name");
    }
  }
};

}  // namespace rollway::catalog::sinks

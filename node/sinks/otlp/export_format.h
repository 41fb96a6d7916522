#pragma once

#include <string>
#include <utility>
#include <vector>

#include "node/sinks/requests/request_format.h"
#include "shared/text/template.h"

namespace rollway::sinks::otlp {

// Events as OTLP's export requests, in Protobuf. A record's head is its resource and scope.
class ExportFormat : public requests::RequestFormat {
 public:
  // `resource` has the keys of attributes, and their templates.
  ExportFormat(net::HttpHeaders headers, const std::vector<std::pair<std::string, std::string>>& resource);

  requests::EncodedEvents encode(const Batch& batch, Arena& arena) const override;
  std::string body(std::span<const requests::Record> records) const override;
  net::HttpCall call(const Url& url, std::string_view partition) const override;
  requests::Judgement judge(const net::HttpResponse& response, size_t events) const override;
  bool shares_heads() const override { return true; }

 private:
  void render_resource(const Event& event, const Batch& batch, std::vector<Member>& attributes,
                       Arena& arena) const;

  net::HttpHeaders headers_;
  std::vector<std::pair<std::string, text::Template>> resource_;
};

}  // namespace rollway::sinks::otlp

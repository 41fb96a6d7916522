#pragma once

#include "node/sinks/requests/request_format.h"
#include "shared/catalog/sinks/elasticsearch.h"
#include "shared/text/template.h"

namespace rollway::sinks::elasticsearch {

// The `_bulk` API. A record's head is its action line, which names the index, so all events can share a
// request.
class BulkFormat : public requests::RequestFormat {
 public:
  // One longer id would make the server refuse the whole request.
  static constexpr size_t kMaxIdSize = 512;

  explicit BulkFormat(catalog::sinks::ElasticsearchOptions options);

  // Those of the topology, and the API key's.
  const net::HttpHeaders& headers() const { return headers_; }

  requests::EncodedEvents encode(const Batch& batch, Arena& arena) const override;
  std::string body(std::span<const requests::Record> records) const override;
  net::HttpCall call(const Url& url, std::string_view partition) const override;
  requests::Judgement judge(const net::HttpResponse& response, size_t events) const override;
  std::optional<std::string> topic_of(const Event& event, const Batch& batch) const override;

 private:
  // Returns why the event cannot be sent, if so.
  std::optional<RejectionCause> write_action(const Event& event, const Batch& batch, std::string& scratch,
                                             std::string& action) const;

  const catalog::sinks::ElasticsearchOptions options_;
  const text::Template index_;
  const std::optional<text::Template> id_;
  const std::optional<text::Template> routing_;
  net::HttpHeaders headers_;
};

}  // namespace rollway::sinks::elasticsearch

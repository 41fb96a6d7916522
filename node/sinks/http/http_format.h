#pragma once

#include "node/sinks/requests/request_format.h"
#include "shared/catalog/sinks/http.h"

namespace rollway::sinks::http {

// Events with the same target and headers share requests. A partition is the target, and then a line for each
// header: its value after a colon, or nothing if it is left out.
class HttpFormat : public requests::RequestFormat {
 public:
  // Common servers refuse a longer request line or header.
  static constexpr size_t kMaxLineSize = 8000;

  explicit HttpFormat(catalog::sinks::HttpOptions options);

  const Url& server() const { return url_.server; }
  // The partition of all events, if no template depends on them.
  std::optional<std::string> constant_partition() const;

  requests::EncodedEvents encode(const Batch& batch, Arena& arena) const override;
  std::string body(std::span<const requests::Record> records) const override;
  net::HttpCall call(const Url& url, std::string_view partition) const override;
  requests::Judgement judge(const net::HttpResponse& response, size_t events) const override;
  std::optional<std::string> topic_of(const Event& event, const Batch& batch) const override;

 private:
  // Returns why the event cannot be sent, if so.
  std::optional<RejectionCause> render(const Event& event, const Batch& batch, std::string& partition) const;

  const catalog::sinks::HttpOptions options_;
  const text::UrlTemplate url_;
  std::vector<text::Template> headers_;
  bool is_constant_;
};

}  // namespace rollway::sinks::http

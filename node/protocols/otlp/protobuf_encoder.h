#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "node/protocols/otlp/log_record.h"

// Writes an ExportLogsServiceRequest in two steps, so that records can be encoded before it is known which
// request each goes in. Strings must be UTF-8, so each byte that is not becomes U+FFFD, and adds to
// `replaced`.
namespace rollway::protocols::otlp {

// Each of these appends to `out`. An origin is a resource and a scope, in a form that only RequestBuilder
// reads.
void encode_origin(const Resource& resource, const Scope& scope, std::string& out, size_t& replaced);
void encode_record(const LogRecord& record, std::string& out, size_t& replaced);

// Puts records of equal resources under one ResourceLogs, and of equal scopes there under one ScopeLogs.
// Those keep their order. It views what it is given until finish().
class RequestBuilder {
 public:
  void add(std::string_view origin, std::string_view record);
  std::string finish() const;

 private:
  struct ScopeGroup {
    std::string_view head;
    std::vector<std::string_view> records;
  };
  struct ResourceGroup {
    std::string_view head;
    std::vector<size_t> scopes;  // places in `scopes_`
  };

  size_t place_of(std::string_view origin);

  std::vector<ResourceGroup> resources_;
  std::vector<ScopeGroup> scopes_;
  std::unordered_map<std::string_view, size_t> resource_places_;  // by head
  std::unordered_map<std::string_view, size_t> scope_places_;     // by origin
  std::string_view last_origin_;
  size_t last_place_ = 0;
};

}  // namespace rollway::protocols::otlp

#include "shared/catalog/sinks/elasticsearch.h"

#include "shared/base/text.h"

namespace rollway::catalog::sinks {

bool ElasticsearchOptions::is_index_character(char c) {
  return static_cast<unsigned char>(c) > ' ' && c != 0x7F && (c < 'A' || c > 'Z') &&
         std::string_view(R"(\/*?"<>|,#:)").find(c) == std::string_view::npos;
}

void ElasticsearchOptions::check_index(std::string_view text) {
  if (text.starts_with('<')) throw Error("date math is not used here; write the date as %Y.%m.%d");
  if (text.empty() || text.size() > kMaxIndexSize || text.find_first_of("_-+") == 0)
    throw Error("an index's name has 1 to {} bytes, and does not start with '_', '-' or '+'", kMaxIndexSize);
  bool is_in_field = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      // A field's name ends where its fallback starts. Template reports what else is wrong with it.
      is_in_field = text.substr(i + 1).starts_with('{');
      i = is_in_field ? std::min(text.find_first_of(":}", i), text.size() - 1) : i + 1;
      is_in_field = is_in_field && text[i] == ':';
    } else if (is_in_field && text[i] == '}') {
      is_in_field = false;
    } else if (!is_index_character(text[i])) {
      throw Error("an index's name cannot hold {}; use lower-case letters, digits, '-', '_' and '.'",
                  quote(text.substr(i, 1)));
    }
  }
}

void ElasticsearchOptions::check(const topology::Findings& findings) const {
  for (const std::string& host : hosts) {
    if (Url::parse(host).is_https != Url::parse(hosts.front()).is_https)
      return findings.error("hosts", "some use https and others do not; use the same scheme for all");
  }
  request.check(hosts.front(), findings);
  request.check_one_login(headers, findings, api_key.has_value() + aws.has_value());
  if (aws) aws->check(findings, "aws.");
  if (request.compression == compression::Format::kZstd)
    findings.error("compression", R"(these servers do not read zstd; use "gzip" or "none")");
  if (data_stream && action == Action::kIndex)
    findings.error("action", R"(a data stream takes only "create"; leave "action" out)");
}

}  // namespace rollway::catalog::sinks

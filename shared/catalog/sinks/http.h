#pragma once

#include "shared/catalog/common/http.h"
#include "shared/text/url_template.h"

namespace rollway::catalog::sinks {

struct HttpOptions : topology::Options {
  static constexpr std::string_view kType = "http";
  static constexpr const char* kHelp =
      "Posts batches of events to a URL. See [Destinations](destinations.md#http).";
  static constexpr bool kCarriesFields = true;

  enum class Format { kNdjson, kJsonArray, kLines };

  static void check_url(std::string_view text) { refuse_login(text::UrlTemplate(text).server); }
  static void check_header(std::string_view text) {
    header_value_type().check(text);
    text::template_with_escapes(text);
  }

  std::string url =
      required("url", Type::text().checked(check_url),
               "Where it sends. The path and the query are a template, and may also hold escapes "
               "such as `%20`.");
  topology::Entries<std::string> headers =
      option("headers", Type::map(Type::text().checked(check_header), header_name_type()), Json::object(),
             "Request headers, as templates. One whose field is missing is left out.");
  std::string method =
      option("method", Type::choice({"POST", "PUT", "PATCH"}), "POST", "The request's method.");
  Format format =
      option("format", Type::choice<Format>({"ndjson", "json_array", "lines"}), "ndjson",
             "`ndjson` writes a line of JSON for each event, `json_array` one list of them, and `lines` "
             "each body alone.");
  std::vector<int64_t> reject_on = option(
      "reject_on", Type::list(Type::integer(400, 599)), Json::parse("[400, 422]"),
      "The statuses by which the server refuses an event. The request is halved until that event is alone, "
      "and it becomes a dead letter.");
  RequestOptions request{*this};

  void check(const topology::Findings& findings) const {
    request.check(url, findings);
    request.check_one_login(headers, findings);
    for (const int64_t status : reject_on) {
      if (status == 401 || status == 407 || status == 413 || status == 429)
        findings.error("reject_on", fmt::format("{} says nothing about one event; take it out", status));
    }
  }
};

}  // namespace rollway::catalog::sinks

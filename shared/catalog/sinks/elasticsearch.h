#pragma once

#include "shared/catalog/common/aws.h"
#include "shared/catalog/common/http.h"

namespace rollway::catalog::sinks {

struct ElasticsearchOptions : topology::Options {
  static constexpr std::string_view kType = "elasticsearch";
  static constexpr const char* kHelp =
      "Indexes events as documents in Elasticsearch 7 to 9 or OpenSearch. See "
      "[Elasticsearch](elasticsearch.md).";
  static constexpr bool kCarriesFields = true;
  static constexpr size_t kMaxIndexSize = 255;

  enum class Action { kCreate, kIndex };

  static bool is_index_character(char c);
  // Throws Error if the template's own text cannot be part of an index's name.
  static void check_index(std::string_view text);

  std::vector<std::string> hosts =
      required("hosts", Type::list(url_type()), "The URLs of some of the cluster's nodes, which take turns.");
  std::string index = required("index", Type::event_template().checked(check_index),
                               "The index, alias or data stream, such as `logs-%{service:other}-%Y.%m.%d`.");
  bool data_stream =
      option("data_stream", Type::flag(), false,
             "Whether an event without `@timestamp`, which a data stream would refuse, gets its time of "
             "receipt.");
  std::optional<std::string> id =
      option("id", Type::event_template(), "The document's id. The server picks one if a field is missing.");
  Action action = option("action", Type::choice<Action>({"create", "index"}), "create",
                         "If a document has this `id` already, `create` keeps it and `index` replaces it.");
  std::optional<std::string> routing = option("routing", Type::event_template(),
                                              "The value that picks the shard. None if a field is missing.");
  std::optional<std::string> pipeline = option("pipeline", Type::text(), "An ingest pipeline.");
  std::optional<std::string> api_key =
      option("api_key", header_value_type(), "An API key, encoded or as `ID:KEY`. Write `${file:PATH}`.");
  std::optional<AwsOptions> aws = option("aws", Type::object<AwsOptions>("aws"),
                                         "Signs requests with SigV4, for Amazon OpenSearch Service.");
  topology::Entries<std::string> headers =
      option("headers", Type::map(header_value_type(), header_name_type()), Json::object(),
             "Further request headers.");
  RequestOptions request{*this};

  void check(const topology::Findings& findings) const;
};

}  // namespace rollway::catalog::sinks

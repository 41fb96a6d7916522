#include "node/sinks/elasticsearch/bulk_response.h"

#include <gtest/gtest.h>

namespace rollway::sinks::elasticsearch {
namespace {

using requests::Verdict;
using enum Verdict::Kind;

Verdict item(int status, const char* type, const char* reason = "why", bool creates = true) {
  const Json error = Json::object({{"type", type}, {"reason", reason}});
  const std::string body = fmt::format(
      R"({{"errors":true,"items":[{{"create":{{"status":201}}}},{{"create":{{"status":{},"error":{}}}}}]}})",
      status, error.dump());
  const requests::Judgement judgement = judge_bulk({200, {}, body}, 2, creates);
  EXPECT_EQ(judgement.verdict.kind, kDelivered);
  if (judgement.exceptions.empty()) return {};
  EXPECT_EQ(judgement.exceptions.at(0).first, 1);
  return judgement.exceptions.at(0).second;
}

Verdict::Kind whole(int status, const char* body) {
  return judge_bulk({status, {}, body}, 1, true).verdict.kind;
}

TEST(BulkItem, IsRetriedUnlessItsDocumentIsAtFault) {
  EXPECT_EQ(item(429, "es_rejected_execution_exception").kind, kThrottled);
  EXPECT_EQ(item(429, "circuit_breaking_exception").kind, kThrottled);
  for (const Verdict& verdict :
       {item(429, "cluster_block_exception"), item(403, "security_exception"),
        item(404, "index_not_found_exception"), item(503, "unavailable_shards_exception"),
        item(500, "node_not_connected_exception"),
        item(400, "validation_exception", "this cluster currently has [1000]/[1000] maximum shards open"),
        item(400, "illegal_argument_exception", "no write index is defined for alias [logs]"),
        item(409, "version_conflict_engine_exception", "why", false)}) {
    EXPECT_TRUE(verdict.kind == kBlocked && verdict.may_be_general) << verdict.detail;
  }
  for (const Verdict& verdict : {item(403, "cluster_block_exception"), item(400, "index_closed_exception")})
    EXPECT_TRUE(verdict.kind == kBlocked && !verdict.may_be_general) << verdict.detail;
  EXPECT_EQ(item(409, "version_conflict_engine_exception").kind, kDelivered);
  EXPECT_EQ(item(500, "fail_processor_exception").kind, kRejected);
  EXPECT_EQ(item(400, "illegal_argument_exception").reason, "refused");
  EXPECT_EQ(item(400, "strict_dynamic_mapping_exception").reason, "mapping_error");
}

TEST(BulkItem, CannotBeMadeToWaitByTheWordsInItsDocument) {
  for (const char* type : {"mapper_parsing_exception", "illegal_argument_exception"}) {
    EXPECT_EQ(item(400, type, "unable to convert [pipeline with id [x] does not exist] to integer").kind,
              kRejected);
    EXPECT_EQ(item(400, type, "mapper [shards open] cannot be changed").kind, kRejected);
  }
}

TEST(BulkItem, HasAReasonWithoutTheDocumentsContent) {
  const char* reason =
      "[1:6] failed to parse field [n] of type [long] in document with id 'a'. Preview of field's value: 'b'";
  EXPECT_EQ(item(400, "document_parsing_exception", reason).detail,
            "document_parsing_exception: failed to parse field [n] of type [long]");
}

TEST(BulkResponse, AcknowledgesOnlyWhatItAccountsFor) {
  EXPECT_EQ(whole(200, R"({"errors":false})"), kDelivered);
  for (const char* body : {"", "{}", "OK", R"({"errors":true,"items":[]})"})
    EXPECT_EQ(whole(200, body), kFailed) << body;
  EXPECT_EQ(judge_bulk({200, {}, R"({"errors":true,"items":[{}]})"}, 1, true).exceptions.at(0).second.kind,
            kBlocked);
}

TEST(BulkResponse, BlamesAnEventOnlyForAnUnreadableLine) {
  EXPECT_EQ(
      whole(400, R"({"error":{"type":"action_request_validation_exception","reason":"id is too long"}})"),
      kInvalid);
  EXPECT_EQ(whole(400, R"({"error":"no handler found for uri [/x/y/_bulk]"})"), kFailed);
  EXPECT_EQ(whole(413, ""), kTooLarge);
  EXPECT_EQ(whole(429, ""), kThrottled);
  EXPECT_EQ(whole(403, R"({"error":{"type":"security_exception"}})"), kFailed);
}

}  // namespace
}  // namespace rollway::sinks::elasticsearch

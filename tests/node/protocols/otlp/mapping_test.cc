#include <gtest/gtest.h>

#include "node/protocols/otlp/severity.h"
#include "shared/event/parsed_body.h"
#include "tests/support/otlp.h"

namespace rollway::otlp_test {
namespace {

// The record that an event becomes, in the one form in which the source writes any record.
std::string mapped(std::string_view document,
                   const std::vector<std::pair<std::string, std::string>>& resource = {}) {
  Batch batch;
  add_document(batch, document);
  return as_json(*receive(send(batch, resource)));
}

void expect_only_attributes(std::string_view document) {
  EXPECT_EQ(mapped(document), fmt::format(R"({{"attributes":{}}})", document));
}

TEST(OtlpMapping, APlainLineGetsOnlyTheTimeOfItsReceipt) {
  Batch batch;
  batch.events = {{"hello"}};
  batch.received = 1'714'979'289'123;
  EXPECT_EQ(send(batch),
            request_of(nested(5, nested(1, "hello")) + fixed<uint64_t>(11, 1'714'979'289'123'000'000)));
}

TEST(OtlpMapping, AnApplicationsJsonNeedsNoOptions) {
  EXPECT_EQ(mapped(R"({"time": "2024-05-06T09:08:09.000001+02:00", "severity": "warning", "msg": "slow",
                       "traceId": "5B8EFFF798038103D269B633813FC60C", "span": {"id": "eee19b7ec3c1b174"},
                       "trace_flags": "01", "service.name": "shop", "host": {"name": "web-1", "ip": "::1"},
                       "user": {"id": 7}, "@metadata": {"secret": 1}})"),
            R"({"@timestamp":"2024-05-06T07:08:09.000001Z","level":"warning","severity_number":13,)"
            R"("trace_id":"5b8efff798038103d269b633813fc60c","span_id":"eee19b7ec3c1b174","trace_flags":1,)"
            R"("resource":{"attributes":{"service.name":"shop","host.name":"web-1"}},)"
            R"("attributes":{"host":{"ip":"::1"},"user":{"id":7}},"message":"slow"})");
}

TEST(OtlpMapping, SyslogsHeaderGivesTheSeverityAndTheResource) {
  EXPECT_EQ(
      mapped(
          R"({"syslog": {"severity": 2, "level": "crit", "host": "web-1", "app": "shop"}, "message": "a"})"),
      R"({"level":"crit","severity_number":18,)"
      R"("resource":{"attributes":{"service.name":"shop","host.name":"web-1"}},)"
      R"("attributes":{"syslog":{"severity":2}},"message":"a"})");
}

TEST(OtlpMapping, ALineThatWasParsedIsNotSentAgain) {
  Batch batch;
  add_document(batch, R"({"n": 1})");
  Event& event = batch.events[0];
  event.fields = event.fields.with("message", Value::of_text("inner"), batch.arena);
  event.body = "the line";
  EXPECT_EQ(as_json(*receive(send(batch))),
            R"({"attributes":{"n":1,"message":"inner"},"message":"the line"})");
  mark_parsed_body(event, batch.arena);
  EXPECT_EQ(as_json(*receive(send(batch))), R"({"attributes":{"n":1},"message":"inner"})");
}

TEST(OtlpMapping, AFieldThatDoesNotFitItsPartStaysAnAttribute) {
  expect_only_attributes(R"({"trace_id":"00000000000000000000000000000000","span_id":"eee19b7ec3c1b17"})");
  expect_only_attributes(R"({"trace_id":"5b8efff7-9803-8103-d269-b633813f","span_id":1234567890123456})");
  expect_only_attributes(
      R"({"@timestamp":"1969-12-31T23:59:59Z","observed_timestamp":"2555-01-01T00:00:00Z"})");
  expect_only_attributes(R"({"@timestamp":"today","time":"2024-05-06T07:08:09","ts":1714979289.5})");
  expect_only_attributes(R"({"level":30,"severity_number":"high","trace_flags":-1,"event_name":{}})");
  expect_only_attributes(R"({"resource":{"type":"order"},"scope":"read","attributes":[1],"host":"web-1"})");
}

TEST(OtlpMapping, OfTwoNamesForAPartTheSecondStaysAnAttribute) {
  EXPECT_EQ(
      mapped(R"({"severity": "error", "level": "AUDIT", "@timestamp": 1000, "ts": "2024-05-06T07:08:09Z"})"),
      R"({"@timestamp":"1970-01-01T00:00:01.000Z","level":"AUDIT",)"
      R"("attributes":{"severity":"error","ts":"2024-05-06T07:08:09Z"}})");
}

TEST(OtlpMapping, EqualKeysLoseNoValue) {
  EXPECT_EQ(mapped(R"({"attributes": {"env": "a", "n": 1}, "env": "b"})"),
            R"({"attributes":{"attributes.env":"a","n":1,"env":"b"}})");
  EXPECT_EQ(mapped(R"({"resource": {"attributes": {"host.name": "pod", "service.name": "shop"}},
                       "host": {"name": "collector"}, "service.name": "shop"})"),
            R"({"resource":{"attributes":{"host.name":"pod","service.name":"shop"}},)"
            R"("attributes":{"host":{"name":"collector"}}})");
}

TEST(OtlpMapping, TheSinksResourceReplacesTheEventsUnlessAFieldIsMissing) {
  EXPECT_EQ(mapped(R"({"resource": {"attributes": {"a": 1, "b": 2}}, "app": "shop"})",
                   {{"a", "%{app}-eu"}, {"b", "%{missing}"}, {"c", "fixed"}}),
            R"({"resource":{"attributes":{"a":"shop-eu","b":2,"c":"fixed"}},"attributes":{"app":"shop"}})");
}

TEST(OtlpMapping, NumbersKeepTheirTypeOrBecomeStrings) {
  EXPECT_EQ(mapped(R"({"n": [9223372036854775807, 9223372036854775808, 1.0, 1e2, 1e-999]})"),
            R"({"attributes":{"n":[9223372036854775807,"9223372036854775808",1.0,100.0,"1e-999"]}})");
}

TEST(OtlpMapping, LevelsPastTheLimitBecomeJsonText) {
  const auto wrap = [](size_t levels, std::string_view inner) {
    return fmt::format(R"({{"message":{}{}{}}})", std::string(levels, '['), inner, std::string(levels, ']'));
  };
  EXPECT_EQ(mapped(wrap(32, "1")), wrap(30, R"("[[1]]")"));
}

TEST(OtlpMapping, BytesThatAreNotUtf8AreReplacedAndCounted) {
  Batch batch;
  add_document(batch,
               "{\"k\xFF\": \"\xED\xA0\x80\", \"level\": \"\xC0\", \"message\": \"0123456789abcdef é\xE9\"}");
  Arena arena;
  EXPECT_EQ(sinks::otlp::ExportFormat({}, {}).encode(batch, arena).replaced_bytes, 6);
  EXPECT_EQ(send(batch), request_of(nested(3, "\uFFFD") + nested(5, nested(1, "0123456789abcdef é\uFFFD")) +
                                    nested(6, key_value("k\uFFFD", nested(1, "\uFFFD\uFFFD\uFFFD")))));
}

TEST(OtlpMapping, RecordsAreGroupedByResourceAndThenByScope) {
  Batch batch;
  add_document(batch, R"({"host.name": "a", "message": "1"})");
  add_document(batch, R"({"host.name": "b", "message": "2"})");
  add_document(batch, R"({"host": {"name": "a"}, "scope": {"name": "s"}, "message": "3"})");
  add_document(batch, R"({"resource": {"attributes": {"host.name": "a"}}, "message": "4"})");
  const auto host = [](const char* name) {
    return nested(1, nested(1, key_value("host.name", nested(1, name))));
  };
  const auto record = [](const char* body) { return nested(2, nested(5, nested(1, body))); };
  EXPECT_EQ(send(batch), nested(1, host("a") + nested(2, record("1") + record("4")) +
                                       nested(2, nested(1, nested(1, "s")) + record("3"))) +
                             nested(1, host("b") + nested(2, record("2"))));
}

TEST(OtlpSeverity, NamesAreKnownInAnyCase) {
  const std::vector<std::pair<const char*, int>> cases = {
      {"TRACE", 1},  {"Debug3", 7},  {"INFO ", 9},   {"Information", 9}, {"notice", 10}, {"WARNING", 13},
      {"warn4", 16}, {"err", 17},    {"SEVERE", 17}, {"crit", 18},       {"alert", 19},  {"CRITICAL", 21},
      {"emerg", 21}, {"fatal4", 24}, {"info5", 0},   {"audit", 0},       {"", 0}};
  for (const auto& [name, number] : cases)
    EXPECT_EQ(protocols::otlp::severity_number_of(name), number) << name;
}

}  // namespace
}  // namespace rollway::otlp_test

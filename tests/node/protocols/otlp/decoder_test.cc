#include <gtest/gtest.h>

#include "tests/support/errors.h"
#include "tests/support/otlp.h"

namespace rollway::otlp_test {
namespace {

std::string from_protobuf(std::string_view record) { return as_json(*receive(request_of(record))); }
std::string from_json(std::string_view record) {
  return as_json(*receive(json_request_of(record), Encoding::kJson));
}

std::string json_body(std::string_view any) { return from_json(fmt::format(R"({{"body": {}}})", any)); }

TEST(OtlpJson, EachPartOfARecordBecomesAField) {
  const auto batch = receive(R"({"resourceLogs": [{
    "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]},
    "scopeLogs": [{"scope": {"name": "cart", "version": "2"}, "logRecords": [{
      "timeUnixNano": "1714979289123456789", "observedTimeUnixNano": 1714979290000000000,
      "severityNumber": 14, "severityText": "Warning", "flags": 1, "eventName": "cart.full",
      "traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "eee19b7ec3c1b174",
      "body": {"stringValue": "the cart is \"full\""},
      "attributes": [{"key": "@metadata", "value": {"intValue": "-9223372036854775808"}}]}]}]}]})",
                             Encoding::kJson);
  EXPECT_EQ(
      as_json(*batch),
      R"({"@timestamp":"2024-05-06T07:08:09.123456789Z","observed_timestamp":"2024-05-06T07:08:10.000Z",)"
      R"("level":"Warning","severity_number":14,"trace_id":"5b8efff798038103d269b633813fc60c",)"
      R"("span_id":"eee19b7ec3c1b174","trace_flags":1,"event_name":"cart.full",)"
      R"("resource":{"attributes":{"service.name":"shop"}},"scope":{"name":"cart","version":"2"},)"
      R"("attributes":{"@metadata":-9223372036854775808},"message":"the cart is \"full\""})");
}

TEST(OtlpJson, NumbersAreReadInEachFormThatProtobufAllows) {
  for (const char* form : {"1500", R"("1500")", "1500.0", "1.5e3", "1.50E+3", R"("15e2")"})
    EXPECT_EQ(json_body(fmt::format(R"({{"intValue": {}}})", form)), R"({"message":1500})") << form;
  EXPECT_EQ(json_body(R"({"doubleValue": 3})"), R"({"message":3.0})");
  EXPECT_EQ(json_body(R"({"doubleValue": "0.1"})"), R"({"message":0.1})");
  EXPECT_EQ(json_body(R"({"doubleValue": "-Infinity"})"), R"({"message":{"@double":"-Infinity"}})");
}

TEST(OtlpJson, UnknownFieldsAndNullsAreIgnored) {
  EXPECT_EQ(from_json(R"({"later": [{}], "traceId": "", "attributes": null, "body": {"later": 1}})"), "{}");
}

TEST(OtlpJson, ProtobufsOtherSpellingsAreRead) {
  EXPECT_EQ(from_json(R"({"severity_number": "SEVERITY_NUMBER_WARN2", "body": {"string_value": "a"}})"),
            R"({"severity_number":14,"message":"a"})");
  for (const char* base64 : {"+/8=", "-_8"}) {
    EXPECT_EQ(json_body(fmt::format(R"({{"arrayValue": {{"values": [{{"bytesValue": "{}"}}]}}}})", base64)),
              R"({"message":[{"@bytes":"+/8="}]})");
  }
}

TEST(OtlpJson, AnErrorNamesTheField) {
  EXPECT_ERROR(receive("[]", Encoding::kJson), R"(expected a JSON object with "resourceLogs")");
  EXPECT_ERROR(receive("{", Encoding::kJson), "the text is not JSON");
  EXPECT_ERROR(receive(R"({"resourceLogs": {}})", Encoding::kJson), R"("resourceLogs" is not a list)");
  EXPECT_ERROR(from_json("7"), R"(expected an object in "logRecords")");
  EXPECT_ERROR(json_body(R"("text")"), R"(expected an object in "body")");
  EXPECT_ERROR(from_json(R"({"traceId": "W47/95gDgQPSabYzgT/GDA=="})"), R"("traceId" is not hex digits)");
  EXPECT_ERROR(from_json(R"({"timeUnixNano": -1})"), R"("timeUnixNano" is not a whole number)");
  for (const char* number : {"1.5", "9223372036854775808", "1e30", R"("")", "[]", "true"})
    EXPECT_ERROR(json_body(fmt::format(R"({{"intValue": {}}})", number)),
                 R"("intValue" is not a whole number)");
  EXPECT_ERROR(json_body(R"({"stringValue": 1})"), R"("stringValue" is not a string)");
  EXPECT_ERROR(json_body(R"({"boolValue": "yes"})"), R"("boolValue" is not true or false)");
  EXPECT_ERROR(json_body(R"({"bytesValue": "!"})"), R"("bytesValue" is not base64)");
}

TEST(OtlpProtobuf, FieldsMayComeInAnyOrderAmongUnknownOnes) {
  const std::string unknown =
      varint(90, 1) + nested(91, "x") + fixed<uint32_t>(92, 1) + fixed<uint64_t>(93, 1);
  const std::string record = unknown + nested(5, nested(1, "a") + unknown);
  const std::string scope_logs = nested(2, record) + unknown + nested(1, nested(1, "cart"));
  const std::string resource_logs = nested(2, scope_logs) + nested(3, "v1") + unknown;
  EXPECT_EQ(as_json(*receive(unknown + nested(1, resource_logs))),
            R"({"resource":{"schema_url":"v1"},"scope":{"name":"cart"},"message":"a"})");
}

TEST(OtlpProtobuf, OfEqualKeysTheLastCounts) {
  EXPECT_EQ(from_protobuf(nested(6, key_value("n", varint(3, 1))) + nested(6, key_value("n", varint(3, 2)))),
            R"({"attributes":{"n":2}})");
}

TEST(OtlpProtobuf, AnIdOfZerosIsNoneAndOneOfAnotherLengthIsKept) {
  EXPECT_EQ(from_protobuf(nested(9, std::string(16, '\0')) + nested(10, "\x01\x02")),
            R"({"span_id":"0102"})");
}

TEST(OtlpProtobuf, EachKindOfBodyReachesTheRawCodec) {
  const auto raw = [](const std::string& any) {
    return std::string(receive(request_of(nested(5, any)))->events[0].body);
  };
  EXPECT_EQ(raw(nested(1, "caf\xE9")), "caf\xE9");
  EXPECT_EQ(raw(nested(7, "\x01\xFF")), "\x01\xFF");
  EXPECT_EQ(raw(nested(6, nested(1, key_value("paid", varint(2, 1))))), R"({"paid":true})");
  EXPECT_TRUE(receive(request_of(nested(5, nested(1, ""))))->events[0].has_body());
  EXPECT_FALSE(receive(request_of(""))->events[0].has_body());
}

TEST(OtlpProtobuf, EventsShareTheirResourceAndScope) {
  const std::string scope_logs =
      nested(2, nested(1, nested(1, "cart")) + nested(2, "") + nested(2, varint(2, 9)));
  const auto batch = receive(nested(1, nested(1, nested(1, key_value("a", ""))) + scope_logs + scope_logs));
  ASSERT_EQ(batch->events.size(), 4);
  const auto share = [&](size_t other, std::string_view key) {
    return batch->events[0].fields.find(key)->same_as(*batch->events[other].fields.find(key));
  };
  EXPECT_TRUE(share(1, "scope"));
  EXPECT_TRUE(share(3, "resource"));
}

TEST(OtlpProtobuf, OtherDataIsRefused) {
  const std::string request = request_of(nested(5, nested(1, "text")));
  for (size_t size = 1; size < request.size(); ++size)
    EXPECT_ERROR(receive(request.substr(0, size)), "a field runs past the end of its message");
  EXPECT_ERROR(receive(R"({"resourceLogs": []})"), "the data is not Protobuf");
  // A span, whose first field is its trace id.
  EXPECT_ERROR(from_protobuf(nested(1, std::string(16, 'x'))), "not OTLP's logs: field 1");
}

TEST(OtlpProtobuf, NestingIsLimited) {
  std::string any;
  for (int level = 0; level < 30; ++level)
    any = level % 2 == 0 ? nested(5, nested(1, any)) : nested(6, nested(1, key_value("k", any)));
  EXPECT_EQ(receive(request_of(nested(5, any)))->events.size(), 1);
  EXPECT_ERROR(from_protobuf(nested(5, nested(5, nested(1, any)))), "nested deeper than 30 levels");
}

}  // namespace
}  // namespace rollway::otlp_test

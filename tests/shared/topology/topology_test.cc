#include "shared/topology/topology.h"

#include <gtest/gtest.h>

#include "shared/base/text.h"
#include "shared/catalog/builtin.h"
#include "shared/topology/diff.h"
#include "tests/support/errors.h"

namespace rollway::topology {
namespace {

constexpr std::string_view kBase = R"({
"name": "web",
"sources": {"in": {"type": "tail", "paths": ["/var/log/a.log"], "channels": ["a"]}},
"channels": {"a": {"type": "memory", "capacity": "1MiB"}},
"sinks": {"out": {"type": "kafka", "channel": "a", "brokers": ["k:9092"], "topic": "logs"}}
})";

const Catalog& catalog() {
  static const Catalog kCatalog = catalog::builtin_catalog();
  return kCatalog;
}

Topology edited(std::string_view from, std::string_view to, const Resolver& resolver = nullptr) {
  return parse_topology(replace_all(kBase, from, to), catalog(), resolver);
}

std::string changes_of(std::string_view from, std::string_view to) {
  std::vector<std::string> found;
  for (const Change& change : diff(parse_topology(kBase, catalog()), edited(from, to))) {
    if (change.action != Change::Action::kKept)
      found.push_back(fmt::format("{} {}", name_of(change.action), change.path()));
  }
  return join(found, ", ");
}

TEST(Diff, AnotherSpellingIsNoChange) {
  EXPECT_EQ(changes_of("1MiB", "1024 KiB"), "");
  EXPECT_EQ(changes_of(R"(["k:9092"])", R"("k:9092", "compression": "lz4" /* the default */)"), "");
  EXPECT_EQ(changes_of(R"("channels": ["a"])", R"("selector": {"type": "replicating", "channels": "a"})"),
            "");
}

TEST(Diff, EachChangeTouchesTheLeastThatItCan) {
  EXPECT_EQ(changes_of("1MiB", "2MiB"), "adjusted channels.a");
  EXPECT_EQ(changes_of(R"("logs")", R"("other")"), "replaced sinks.out");
  EXPECT_EQ(changes_of(R"("tail",)", R"("tail", "interceptors": [{"type": "host"}],)"), "rewired sources.in");
  EXPECT_EQ(changes_of(R"("in")", R"("app")"), "removed sources.in, added sources.app");
  EXPECT_EQ(changes_of(R"("a")", R"("b")"),
            "rewired sources.in, removed channels.a, added channels.b, replaced sinks.out");
}

TEST(References, AreResolvedOnceAndOnlyTheKnownOnes) {
  const Resolver resolver = [](std::string_view scheme,
                               const std::string& name) -> std::optional<std::string> {
    if (name == "absent") return std::nullopt;
    return name == "size" ? "3MiB" : fmt::format("${{{}:again}}", scheme);
  };
  EXPECT_EQ(resolve_references("${label:a} ${label:absent:-x} $${env:b} ${1} $", resolver),
            "${label:again} x ${env:b} ${1} $");
  EXPECT_EQ(edited("1MiB", "${label:size}", resolver).channels["a"]["capacity"], 3 * kMiB);
  EXPECT_ERROR(edited("1MiB", "${label:absent}", resolver), "channels.a.capacity: this node has no label");
  EXPECT_ERROR(edited("1MiB", "${label:size"), "is not closed");
}

TEST(Validation, WiringMustBeComplete) {
  EXPECT_ERROR(edited(R"(["a"])", R"(["b"])"), R"(there is no channel "b")");
  EXPECT_ERROR(edited(R"(, "channels": ["a"])", ""), "has no channel");
  EXPECT_ERROR(edited(R"("a": {)", R"("spare": {"type": "memory"}, "a": {)"), "nothing reads this channel");
  EXPECT_ERROR(edited(R"("web",)", R"("web", "sink_groups": {"g": {"type": "failover", "sinks": ["oot"]}},)"),
               R"(did you mean "out"?)");
}

TEST(Validation, ANewerFormatIsRefusedAsSuch) {
  EXPECT_ERROR(edited(R"("web",)", R"("web", "format": 2, "novelty": 1,)"), "upgrade Rollway");
}

TEST(Validation, KafkaPropertiesCannotLoadCodeOrWeakenDelivery) {
  for (const char* property :
       {"plugin.library.paths", "sasl.kerberos.kinit.cmd", "ssl.engine.location", "ssl.ca.location", "acks",
        "enable.idempotence", "message.timeout.ms", "retries", "topic.acks"}) {
    EXPECT_ERROR(edited(R"("logs")", fmt::format(R"("logs", "properties": {{"{}": "0"}})", property)),
                 "may not set this property");
  }
  EXPECT_EQ(edited(R"("logs")", R"("logs", "properties": {"acks": "all", "linger.ms": 5})")
                .sinks["out"]["properties"]["linger.ms"],
            5);
}

}  // namespace
}  // namespace rollway::topology

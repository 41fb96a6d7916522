// A topology's text, through the JSON parser and the validation.

#include "shared/topology/topology.h"

#include "shared/base/error.h"
#include "shared/catalog/builtin.h"
#include "tests/fuzz/target.h"

namespace rollway {

std::vector<std::string> fuzz_seeds() {
  return {
      R"j({"format": 1, "name": "web", // a comment
  "sources": {"app": {"type": "relay", "listen": "[::1]:7400", "idle_timeout": "1.5s",
    "interceptors": [
      {"type": "regex_filter", "regex": " DEBUG ", "exclude": true},
      {"type": "regex_extractor", "regex": "^(\\S+ \\S+) (\\w+)", "fields": ["time", "level"]},
      {"type": "parse_time", "field": "time", "format": "yyyy-MM-dd HH:mm:ss,SSS", "zone": "+08:00"},
      {"type": "if", "when": {"field": "level", "equals": ["ERROR", 5]},
       "then": [{"type": "static", "fields": {"a\\.b.c": "${label:dc:-\u00e9ast}"}}]}],
    "selector": {"type": "multiplexing", "field": "level", "mapping": {"ERROR": ["main", "alerts"]},
                 "default": ["main"]}}},
  "channels": {"main": {"type": "memory", "capacity": "4MiB"}, "alerts": {"type": "file"},},
  "sinks": {"east": {"type": "relay", "channel": "main", "hosts": ["localhost:7401"]},
    "west": {"type": "file", "channel": "main", "path": "/out/%Y/%{app:none}.log"},
    "pager": {"type": "kafka", "channel": "alerts", "brokers": ["localhost:9092"], "topic": "alerts-%{level}",
              "codec": "json", "properties": {"linger.ms": 5}}},
  "sink_groups": {"out": {"type": "failover", "sinks": ["east", "west"], "priority": {"east": 10}}}})j",
      "\xEF\xBB\xBF{\"format\": 1, \"name\": \"a\", /* */\r\n"
      R"("sources": {"s": {"type": "relay", "listen": "${env:A}:1", "channels": ["c"]}},)"
      R"("channels": {"c": {"type": "memory"}}, "sinks": {"k": {"type": "null", "channel": "c"}}})",
  };
}

void fuzz(std::string_view input) {
  static const topology::Catalog kCatalog = catalog::builtin_catalog();
  const topology::Validation validation = topology::validate_topology(input, kCatalog);
  if (validation.topology) return;
  ROLLWAY_CHECK(!validation.diagnostics.empty());
  throw Error(validation.diagnostics.front().describe("input"));
}

}  // namespace rollway

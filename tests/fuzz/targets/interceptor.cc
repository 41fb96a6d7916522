// An interceptor's options on the first line, and an event's body after it. The body is also the
// content of any file that the options name.

#include <sys/mman.h>

#include "shared/base/error.h"
#include "shared/codec/codec.h"
#include "shared/interceptors/common/registry.h"
#include "shared/processing/processor.h"
#include "shared/processing/selector.h"
#include "shared/topology/topology.h"
#include "tests/fuzz/target.h"
#include "tests/support/mmdb.h"

namespace rollway {

std::vector<std::string> fuzz_seeds() {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"j("grok", "pattern": "%{IP:[a][b]} %{N:n:float}(?<c.d>.*)", "patterns": {"N": "\\S+"})j",
       "::1 -01.5e3 é"},
      {R"j("regex_extractor", "regex": "(.*)", "fields": "t", "dates": {"t": "%b %e %T"})j",
       "May  6 07:08:09"},
      {R"j("search_replace", "regex": "(?<a>\\d)|x*", "replacement": "${a}$$\\1")j", "1 é x"},
      {R"j("parse_time", "format": ["unix", "iso8601"], "output_format": "EEE d MMMM yy h a SS ZZ")j",
       "2024-05-06 07:08:09,1 +01"},
      {R"j("parse_time", "format": "dd/MMM/yyyy'T'HH Z", "output_zone": "Asia/Tokyo")j",
       "06/May/2024T07 GMT-7"},
      {R"j("csv", "fields": ["a.b", "c"], "trim": true, "skip_header": true)j", R"( "a""b" ,c)"},
      {R"j("parse_url")j", "https://a:b@[::1]:80/c%20d.e?f=1&f=%zz+&g#h"},
      {R"j("dissect", "pattern": "[%{a.b->} %{+c/2}:%{+c/1} %{*k}=%{&k|integer} %{d#2}%{}")j",
       "[x  y:z n=1 abc"},
      {R"j("cef")j", R"(<1>h CEF:0|a\|b|c|1|2|d|3|cs1=e f\= cs1Label=g h=\\ h=)"},
      {R"j("user_agent", "file": "f")j",
       "user_agent_parsers:\n- regex: '(a)(g)?'\nos_parsers:\n- {regex: (O), regex_flag: i}\n"
       "device_parsers:\n- regex: (d)\n  brand_replacement: $1 $2\n"},
      {R"j("if", "when": {"exists": true}, "then": [{"type": "static", "fields": {"ip": "192.0.2.1:80"}}, )j"
       R"j({"type": "geoip", "file": "f", "field": "ip", "language": "de"}])j",
       mmdb::database(
           R"({"subdivisions": [{"names": {"en": "a"}}], "location": {"latitude": 1.5, "longitude": 2}})")},
      {R"j("key_value", "prefix": "k", "target": "t")j", R"(a=1 b="c \" d" e)"},
      {R"j("if", "when": {"not": {"network": "10.0.0.0/8"}}, "then": [{"type": "parse_json"}, {"type": "convert", )j"
       R"j("fields": {"a": "integer"}}, {"type": "keep_fields", "fields": "b.c", "regex": "a"}, {"type": "truncate", )j"
       R"j("max_size": "3B"}, {"type": "set", "fields": {"d": "%{a}%Y"}}, {"type": "split", "fields": "d"}])j",
       R"({"a": ["-007.5", 1e3], "b": {"c": 1, "d": 2}})"},
  };
  std::vector<std::string> seeds;
  seeds.reserve(cases.size());
  for (const auto& [options, body] : cases)
    seeds.push_back(fmt::format("{{\"type\": {}}}\n{}", options, body));
  return seeds;
}

void fuzz(std::string_view input) {
  static const topology::Catalog kCatalog = [] {
    topology::Catalog catalog;
    interceptors::declare_interceptors(catalog);
    processing::declare_selectors(catalog);
    return catalog;
  }();
  const std::string_view options = input.substr(0, input.find('\n'));
  const std::string body(input.substr(std::min(options.size() + 1, input.size())));
  Json source = Json::parse(R"({"selector": {"type": "replicating", "channels": ["c"]}})");
  source.at("interceptors")
      .push(topology::parse_component(options, topology::ComponentKind::kInterceptor, kCatalog));
  const auto open = [&body](const std::string& path) {
    Fd file(::memfd_create("body", MFD_CLOEXEC));
    write_all(file, body, path);
    return file;
  };
  const processing::Processor processor(
      source, {"host", "", [&body](const std::string&) { return std::string(body); }, "", open});

  auto batch = std::make_unique<Batch>();
  batch->events.push_back({body});
  const processing::Processor::Outcome outcome = processor.run(std::move(batch));
  ROLLWAY_CHECK(outcome.routes.size() + outcome.rejections.size() + outcome.filtered + outcome.dropped == 1);
  if (!outcome.routes.empty())
    ROLLWAY_CHECK(codec::event_as_json(outcome.routes[0].batch->events[0]).ends_with('}'));
}

}  // namespace rollway

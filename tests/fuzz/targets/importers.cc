// Other tools' configurations. The first byte says whose.

#include "controller/importers/common/config_text.h"
#include "controller/importers/filebeat/filebeat.h"
#include "controller/importers/flume/flume.h"
#include "controller/importers/flume/hocon.h"
#include "controller/importers/flume/translators.h"
#include "controller/importers/logstash/logstash.h"
#include "shared/base/error.h"
#include "tests/fuzz/target.h"

namespace rollway {

std::vector<std::string> fuzz_seeds() {
  return {
      R"j(Fa.sources = s
a.channels = c d
a.sinks = k l
a.channels.c.type = memory
a.channels.d.type = file
a.sources.s.type = TAILDIR
a.sources.s.filegroups = g
a.sources.s.filegroups.g = /logs/[a-c].*\\.log
a.sources.s.channels = c \
  d
a.sources.s.selector.type = multiplexing
a.sources.s.selector.mapping.\u00e9 = c
a.sources.s.interceptors = i
a.sources.s.interceptors.i.type = search_replace
a.sources.s.interceptors.i.searchPattern = (?ix)(?<=(a|bc)\\s{1,2})\\b[\\p{Lower}&&[^e]]+\\Q.\\E\\1$
a.sources.s.interceptors.i.replaceString = $1\\$
a.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a.sinks.k.channel = c
a.sinks.k.kafka.bootstrap.servers = localhost
a.sinks.k.kafka.topic = %{app}-%Y%m
a.sinks.l.type = null
a.sinks.l.channel = d
)j",
      R"j(MSEP : ","  # a comment
commands : [{readLine {}}, {split {inputField : message, separator : ${SEP}, outputFields : [a, b]}}
  {if {conditions : [{not {equals {a : [1]}}}], then : [{setValues {c : "@{a}-"${?X}}}]}}
  {grok {dictionaryString : """N \d+""", expressions.b : "%{N:n}"}}, {removeFields.blacklist : ["glob:a*"]}])j",
      R"j(Bfilebeat.inputs:
- type: filestream
  paths: &paths ["/logs/${APP:x}/*.log"]
  ignore_older: 1h30m
  parsers: [{multiline: {pattern: '^\s', match: after}}, ndjson: ~]
- {type: log, paths: *paths, fields: {a.b: 1, c: "${A:${filebeat.inputs.0.type}}"}, encoding: gbk}
processors:
- dissect: {tokenizer: "%{a} %{b->} %{c|long}", when.or: [range.n.gt: 1, not.has_fields: [x]]}
- timestamp: {field: t, layouts: ["Jan _2 15:04:05.000"]}
output.kafka: {hosts: [localhost], topic: "%{[a.b]:c}-%{+yyyy}", topics: [{topic: x, when.equals.a: 1}]}
)j",
      R"j(Linput { beats { port => 5044 codec => json { charset => "UTF-8" } } }
filter {
  if [a][b] =~ /^\h+$/ and !("x" in [tags]) { grok { match => { "message" => "%{WORD:[c][d]} (?<e>.*)" } } }
  else if [n] >= 1.5 { date { match => ["t", "yyyy-MM-dd", "UNIX"] } }
  else { mutate { gsub => ["m", "(a)", "\1"] add_field => { "f" => "%{[a]}" } } }
}
output { if [a] { kafka { topic_id => "%{a}" codec => json } } stdout {} })j",
  };
}

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string text = importers::normalise_text(input.substr(1));
  const importers::Report report("input");
  bool has_result = false;
  if (input[0] == 'F') {
    has_result = !importers::flume::import_flume(text, {}, report).empty();
  } else if (input[0] == 'M') {
    importers::flume::import_morphline_commands(
        importers::Settings::of_object(report, importers::flume::read_hocon(text, {})).items("commands"));
    has_result = true;
  } else {
    has_result = !(input[0] == 'B' ? importers::filebeat::import_filebeat(text, report)
                                   : importers::logstash::import_logstash(text, report))
                      .is_null();
  }
  ROLLWAY_CHECK(has_result || report.has_errors());
  if (report.has_errors()) throw Error("something was left out");
}

}  // namespace rollway

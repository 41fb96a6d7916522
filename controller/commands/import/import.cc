#include "controller/commands/commands.h"

#include "controller/console/output.h"
#include "controller/importers/common/config_text.h"
#include "controller/importers/common/topology_printer.h"
#include "controller/importers/filebeat/filebeat.h"
#include "controller/importers/flume/flume.h"
#include "controller/importers/logstash/logstash.h"
#include "shared/base/text.h"
#include "shared/zookeeper/client.h"

namespace rollway::commands {
namespace {

using importers::Finding;
using importers::print_topology;
using importers::Report;

constexpr std::string_view kZnodeScheme = "zk://";

// The ensemble may not be the fleet's, so the fleet's credentials are not sent to it.
std::string read_znode(const console::Call& call, std::string_view address) {
  const size_t slash = address.find('/');
  if (slash == std::string_view::npos || address.ends_with('/'))
    throw UsageError("name the agent's znode too, as in zk://zk-1:2181/flume/a1");
  zookeeper::ClientOptions options = zookeeper::parse_ensemble(address.substr(0, slash));
  options.connect_timeout = call.duration("connect-timeout", 10s);
  const std::string path(address.substr(slash));
  const zookeeper::ZnodePtr znode = zookeeper::Client(std::move(options)).read_once({path.substr(1)}).front();
  if (!znode)
    throw Error("there is no znode {}; Flume keeps an agent at /flume/NAME, or below the path of its -p flag",
                quote(path));
  return importers::normalise_text(znode->data);
}

std::vector<Json> translate(const console::Call& call, const Report& report) {
  const std::string& tool = call.operands[0];
  const std::string& file = report.file();
  const bool is_znode = file.starts_with(kZnodeScheme);
  const std::string text = is_znode ? read_znode(call, std::string_view(file).substr(kZnodeScheme.size()))
                                    : importers::read_configuration(file == "-" ? "/dev/stdin" : file);
  if (tool == "flume") return importers::flume::import_flume(text, {call.text("agent"), is_znode}, report);
  const Json topology =
      tool == "filebeat" ? importers::filebeat::import_filebeat(text, report, call.text("filebeat-version"))
                         : importers::logstash::import_logstash(text, report);
  return topology.is_null() ? std::vector<Json>() : std::vector{topology};
}

void check_usage(const console::Call& call) {
  const std::vector<std::string> tools{"flume", "filebeat", "logstash"};
  const std::string& tool = call.operands[0];
  if (!importers::is_among(tool, tools))
    throw UsageError("cannot import {}; {}", quote(tool), suggest(tool, tools));
  if (call.has("agent") && tool != "flume") throw UsageError("only Flume has agents; leave --agent out");
  if (call.has("filebeat-version") && tool != "filebeat")
    throw UsageError("--filebeat-version is only for filebeat; leave it out");
  if (call.has("name") && !is_name(call.text("name"))) throw UsageError("--name: {}", kNameRule);
}

Json as_json(const std::vector<Json>& topologies, const std::vector<Finding>& findings) {
  Json answer =
      Json::object({{"topologies", Json::list()}, {"errors", Json::list()}, {"notes", Json::list()}});
  for (const Json& topology : topologies) answer.at("topologies").push(Json::parse(print_topology(topology)));
  for (const Finding& finding : findings) {
    answer.at(finding.is_error ? "errors" : "notes")
        .push(Json::object({{"file", finding.file}, {"line", finding.line}, {"message", finding.message}}));
  }
  return answer;
}

int run_import(console::Call& call) {
  check_usage(call);
  const Report report(call.operands[1]);
  std::vector<Json> topologies;
  try {
    topologies = translate(call, report);
  } catch (const importers::LineError& error) {
    report.error(error.line, error.what());
  }
  if (call.has("name") && topologies.size() > 1)
    throw UsageError("--name names one topology; pick its agent with --agent");
  std::vector<std::string> names;
  for (Json& topology : topologies) {
    if (call.has("name")) topology.set("name", call.text("name"));
    names.push_back(topology["name"].text());
    if (!call.wants_json()) console::print(print_topology(topology));
  }
  const std::vector<Finding> findings = report.findings();
  call.answer(as_json(topologies, findings));
  for (const Finding& finding : findings) console::print(finding.describe() + "\n", stderr);
  if (names.size() > 1)
    call.warn("there is a topology for each agent: " + console::some_of(names) + "; pick one with --agent");
  return report.has_errors() ? console::kRefused : console::kDone;
}

}  // namespace

console::Command import_command() {
  return {"import",
          "flume|filebeat|logstash FILE",
          "Prints another tool's configuration as a topology, and names each line that it cannot carry over.",
          {{"agent", "NAME", "The Flume agent, if the file has several."},
           {"filebeat-version", "VERSION",
            "The Filebeat that ran the file, such as 7.17.5. It decides field names."},
           {"name", "NAME", "The topology's name. By default, the agent's or the tool's."}},
          {"import filebeat /etc/filebeat/filebeat.yml --name web > web.json",
           "import flume flume.conf --agent a1", "import flume zk://zk-1:2181/flume/a1",
           "import logstash - < pipeline.conf"},
          run_import};
}

}  // namespace rollway::commands

#include "controller/commands/commands.h"
#include "controller/commands/graph/printers.h"
#include "controller/model/versions/document.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

int run_graph(Call& call) {
  const std::map<std::string, std::string (*)(const model::Diagram&)> printers{
      {"text", as_text}, {"dot", as_dot}, {"mermaid", as_mermaid}};
  const auto printer = printers.find(call.has("format") ? lower(call.text("format")) : "text");
  if (printer == printers.end())
    throw UsageError("--format: expected text, dot or mermaid, not {}", quote(call.text("format")));
  const model::Document document = model::load_file_or_version(call, call.operands[0]);
  const model::Diagram diagram = model::diagram_of(document.topology);
  Json json = to_json(diagram);
  json.set("topology", document.topology.name);
  call.answer(json, printer->second(diagram));
  return console::kDone;
}

}  // namespace

Command graph_command() {
  return {"graph",
          "FILE|NAME[@VERSION]",
          "Draw a topology, from a file or a stored version.",
          {{"format", "FORMAT", "text (the default), dot or mermaid."}},
          {"graph web.json", "graph web@3 --format mermaid", "graph web --format dot | dot -Tsvg > web.svg"},
          run_graph};
}

}  // namespace rollway::commands

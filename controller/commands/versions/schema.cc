#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "controller/model/versions/document.h"
#include "shared/topology/describe.h"

namespace rollway::commands {
namespace {

int run_schema(Call& call) {
  console::print(call.has("markdown") ? topology::component_reference(model::catalog())
                                      : topology::topology_schema(model::catalog()));
  return console::kDone;
}

}  // namespace

Command schema_command() {
  return {"schema",
          "",
          "Print the JSON Schema of topologies, for editors.",
          {{"markdown", "", "Print the component reference instead."}},
          {"schema > topology.schema.json"},
          run_schema};
}

}  // namespace rollway::commands

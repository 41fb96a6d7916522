#include "controller/commands/commands.h"
#include "controller/model/versions/difference.h"

namespace rollway::commands {
namespace {

int run_diff(Call& call) {
  const model::Document from = model::load_file_or_version(call, call.operands[0]);
  const model::Document to = model::load_file_or_version(call, call.operands[1]);
  const auto changes = model::difference(from, to);
  call.answer(Json::object({{"from", from.origin}, {"to", to.origin}, {"changes", to_json(changes)}}));
  if (call.wants_json()) return console::kDone;
  for (const std::string& line : model::describe_difference(changes)) call.say(line);
  return console::kDone;
}

}  // namespace

Command diff_command() {
  return {"diff",
          "A B",
          "Compare two topologies, each a file or NAME[@VERSION].",
          {},
          {"diff web@3 web@4", "diff web web.json"},
          run_diff};
}

}  // namespace rollway::commands

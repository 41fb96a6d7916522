#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "controller/model/versions/document.h"

namespace rollway::commands {
namespace {

topology::Validation validate_file(const std::string& path) {
  try {
    return model::validate(model::read_topology_file(path));
  } catch (const Error& error) {
    return {std::nullopt, {{true, {1, 1}, "", error.what()}}};
  }
}

int run_validate(Call& call) {
  Json files = Json::list();
  bool are_valid = true;
  for (const std::string& path : call.operands) {
    const topology::Validation validation = validate_file(path);
    Json diagnostics = Json::list();
    for (const topology::Diagnostic& found : validation.diagnostics) {
      if (!call.wants_json()) console::print(found.describe(path) + "\n", stderr);
      diagnostics.push(Json::object({{"severity", found.is_error ? "error" : "warning"},
                                     {"line", found.location.line},
                                     {"column", found.location.column},
                                     {"path", found.path},
                                     {"message", found.message}}));
    }
    const bool is_valid = validation.topology.has_value();
    if (is_valid && !call.wants_json()) call.say(path + ": valid");
    files.push(Json::object({{"file", path}, {"valid", is_valid}, {"diagnostics", diagnostics}}));
    are_valid = are_valid && is_valid;
  }
  call.answer(Json::object({{"valid", are_valid}, {"files", files}}));
  return are_valid ? console::kDone : console::kRefused;
}

}  // namespace

Command validate_command() {
  return {"validate",
          "FILE...",
          "Check topologies, offline, and report every mistake.",
          {},
          {"validate web.json collector.json"},
          run_validate};
}

}  // namespace rollway::commands

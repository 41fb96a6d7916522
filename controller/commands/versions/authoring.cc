#include "controller/commands/versions/commands.h"
#include "controller/console/output.h"
#include "shared/base/text.h"
#include "shared/topology/describe.h"

namespace rollway::commands {
namespace {

topology::Validation examine_file(const std::string& path) {
  try {
    return model::validate(model::read_topology_file(path));
  } catch (const Error& error) {
    return {std::nullopt, {{true, {1, 1}, "", error.what()}}};
  }
}

int run_validate(console::Call& call) {
  Json files = Json::list();
  bool are_valid = true;
  for (const std::string& path : call.operands) {
    const topology::Validation validation = examine_file(path);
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

int run_publish(console::Call& call) {
  const model::Document document = model::load_files(call.operands).front();
  const auto [version, is_new] = publish_document(call, document);
  call.answer(Json::object({{"topology", document.topology.name},
                            {"version", version.number},
                            {"hash", version.hash},
                            {"new", is_new}}));
  return console::kDone;
}

int run_schema(console::Call& call) {
  console::print(call.has("markdown") ? topology::component_reference(model::catalog())
                                      : topology::topology_schema(model::catalog()));
  return console::kDone;
}

}  // namespace

std::vector<console::Flag> publish_flags() {
  return {{"message", "TEXT", "Why it changes, for the history. Also -m."},
          {"if-version", "N", "Refuse unless N is the newest stored version; 0 means none."}};
}

model::Publication publish_document(console::Call& call, const model::Document& document) {
  const auto expected = call.has("if-version") ? std::optional(call.number("if-version", 0)) : std::nullopt;
  const std::string& name = document.topology.name;
  model::Publication result =
      model::publish(call.store(), name, document.text, call.text("message"), expected);
  const std::string version = console::version_name(name, result.version.number);
  call.say(result.is_new ? "published " + version : version + " has this content already");
  return result;
}

std::vector<console::Command> authoring_commands() {
  return {
      {"validate",
       "FILE...",
       "Check topologies, offline, and report every mistake.",
       {},
       {"validate web.json collector.json"},
       run_validate},
      {"publish",
       "FILE",
       "Store a topology's next version. No node changes.",
       publish_flags(),
       {"publish web.json -m 'Drop debug lines'"},
       run_publish},
      {"schema",
       "",
       "Print the JSON Schema of topologies, for editors.",
       {{"markdown", "", "Print the component reference instead."}},
       {"schema > topology.schema.json"},
       run_schema},
  };
}

}  // namespace rollway::commands

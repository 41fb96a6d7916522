#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "controller/model/versions/history.h"
#include "controller/model/versions/version_store.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

int run_show(Call& call) {
  const model::VersionName name = model::VersionName::parse(call.operands[0]);
  const fleet::VersionRef version = model::find_version(call.store(), name);
  const std::string text = call.store().text(name.topology, version);
  Json about = model::about_version(version.number, call.store().read_version(name.topology, version.number));
  about.set("topology", name.topology);
  about.set("text", text);
  if (console::is_terminal() && !call.wants_json()) {
    // A comment may hold control characters, which say() escapes.
    for (const std::string& line : split(trim(text), '\n')) call.say(replace_all(line, "\t", "    "));
  } else {
    call.answer(about, text);
  }
  return console::kDone;
}

}  // namespace

Command show_command() {
  return {"show", "NAME[@VERSION]",          "Print a stored version, by default the newest.",
          {},     {"show web@3 > web.json"}, run_show};
}

}  // namespace rollway::commands

#include "node/commands/commands.h"
#include "node/commands/control_server.h"
#include "node/main/arguments.h"
#include "node/main/daemon.h"
#include "shared/base/secrets.h"

namespace rollway {
namespace {

int print_status(const std::string& data_dir) {
  const std::optional<Json> status = ask_node(data_dir, "status");
  if (!status) throw Error("no node is running in {}", data_dir);
  fmt::print("{}\n", status->pretty());
  return 0;
}

int run(Arguments arguments) {
  if (arguments.exit_status) return *arguments.exit_status;
  log::configure(arguments.log_level, arguments.logs_json ? log::Format::kJson : log::Format::kText);
  if (arguments.command == "status") return print_status(arguments.settings.data_dir);
  const commands::BacklogArguments backlog{arguments.settings.data_dir, arguments.action, arguments.operands,
                                           arguments.json};
  if (arguments.command == "queue") return commands::run_queue_command(backlog);
  if (arguments.command == "dead-letters") return commands::run_dead_letters_command(backlog);
  return run_node(std::move(arguments.settings));
}

}  // namespace
}  // namespace rollway

int main(int argc, char** argv) {
  try {
    return rollway::run(rollway::parse_arguments(argc, argv));
  } catch (const rollway::Error& error) {
    fmt::print(stderr, "rollwayd: {}\n", rollway::redact(error.what()));
    return 1;
  }
}

#include <CLI/CLI.hpp>
#include <csignal>

#include "controller/commands/commands.h"
#include "controller/console/output.h"
#include "shared/base/release.h"
#include "shared/base/text.h"

namespace rollway {
namespace {

constexpr const char* kFooter = R"(Examples:
  export ROLLWAY_ZOOKEEPER=zk-1:2181,zk-2:2181
  rollwayctl secure --operator operator.auth --node node.auth
  export ROLLWAY_ZOOKEEPER_AUTH_FILE=operator.auth
  rollwayctl plan web.json --selector role=web
  rollwayctl apply web.json --selector role=web -m 'Collect the access log'
  rollwayctl status
  rollwayctl rollback web

Each command has its own --help.
Exit status: 0 done; 1 refused, invalid or rolled back; 2 wrong usage; 3 ZooKeeper unreachable.)";

struct CommandGroup {
  std::string title;
  std::vector<console::Command> commands;
};

// In the order of --help.
std::vector<CommandGroup> all_commands() {
  return {
      {"Writing topologies",
       {commands::init_command(), commands::validate_command(), commands::publish_command(),
        commands::schema_command(), commands::test_command(), commands::graph_command(),
        commands::import_command()}},
      {"Changing the fleet",
       {commands::plan_command(), commands::rehearse_command(), commands::apply_command(),
        commands::rollout_command(), commands::rollback_command(), commands::withdraw_command()}},
      {"Seeing the fleet",
       {commands::status_command(), commands::top_command(), commands::why_command(), commands::tap_command(),
        commands::usage_command(), commands::ui_command(), commands::list_command(),
        commands::history_command(), commands::show_command(), commands::diff_command()}},
      {"Maintenance",
       {commands::pin_command(), commands::unpin_command(), commands::forget_command(),
        commands::prune_command(), commands::export_command(), commands::restore_command()}},
      {"Keys", {commands::secure_command(), commands::keys_command(), commands::admit_command()}},
  };
}

void check_operands(const console::Command& command, const console::Call& call) {
  size_t fewest = 0;
  size_t most = 0;
  for (const std::string& word : split(command.operands, ' ')) {
    if (word.empty()) continue;
    if (!word.starts_with('[')) ++fewest;
    most = word.find("...") == std::string::npos ? most + 1 : SIZE_MAX;
  }
  if (call.operands.size() >= fewest && call.operands.size() <= most) return;
  throw UsageError("{} takes {}, as in: rollwayctl {}", command.name,
                   command.operands.empty() ? "no operands" : command.operands, command.examples.front());
}

// Runs the command, reports what it throws, and returns the exit status.
int execute(const console::Command& command, console::Call& call) {
  try {
    check_operands(command, call);
    call.changes_fleet = command.changes_fleet && !call.has("dry-run");
    return command.run(call);
  } catch (const Error& error) {
    console::print(fmt::format("rollwayctl: {}\n", printable(error.what())), stderr);
    call.answer(Json::object({{"error", error.what()}}));
    if (error.kind() == Error::Kind::kUsage) return console::kWrongUsage;
    return error.kind() == Error::Kind::kUnreachable ? console::kUnreachable : console::kRefused;
  }
}

CLI::Option* declare(CLI::App& app, const console::Flag& flag, console::Call& call) {
  const std::string names = (flag.name == "message" ? "-m,--" : "--") + flag.name;
  if (flag.form.empty())
    return app.add_flag_callback(names, [&call, name = flag.name] { call.flags[name] = {""}; }, flag.help);
  const auto take = [&call, name = flag.name](const CLI::results_t& values) {
    call.flags[name] = values;
    return true;
  };
  return app.add_option(names, take, flag.help)->type_name(flag.form)->take_all();
}

void declare_common_flags(CLI::App& app, console::Call& call) {
  declare(app, {"zookeeper", "HOSTS[/chroot]", "The fleet."}, call)->envname("ROLLWAY_ZOOKEEPER");
  declare(app,
          {"zookeeper-auth-file", "FILE",
           "An operator's file from secure. Or put its line in ROLLWAY_ZOOKEEPER_AUTH."},
          call)
      ->envname("ROLLWAY_ZOOKEEPER_AUTH_FILE");
  declare(app, {"insecure", "", "Change a fleet that is not secured."}, call)->envname("ROLLWAY_INSECURE");
  declare(app, {"zookeeper-tls", "", "Reach ZooKeeper over TLS. The next three flags imply it."}, call)
      ->envname("ROLLWAY_ZOOKEEPER_TLS");
  declare(app, {"zookeeper-ca", "FILE", "PEM certificates to trust, in place of the system's."}, call)
      ->envname("ROLLWAY_ZOOKEEPER_CA");
  declare(app, {"zookeeper-cert", "FILE", "A PEM client certificate, if ZooKeeper wants one."}, call)
      ->envname("ROLLWAY_ZOOKEEPER_CERT");
  declare(app, {"zookeeper-key", "FILE", "Its PEM private key."}, call)->envname("ROLLWAY_ZOOKEEPER_KEY");
  declare(app,
          {"zookeeper-sasl-file", "FILE",
           "Holds user:password for SASL DIGEST-MD5. Or put that in ROLLWAY_ZOOKEEPER_SASL."},
          call)
      ->envname("ROLLWAY_ZOOKEEPER_SASL_FILE");
  declare(app, {"connect-timeout", "TIME", "How long to wait for ZooKeeper (10s)."}, call)
      ->envname("ROLLWAY_CONNECT_TIMEOUT");
  declare(app, {"json", "", "Print the result as JSON, and all else on standard error."}, call);
}

void declare(CLI::App& app, const std::string& group, const console::Command& command, console::Call& call) {
  CLI::App& sub = *app.add_subcommand(command.name, command.summary)->group(group)->fallthrough();
  sub.add_option("operands", call.operands)
      ->option_text(command.operands)
      ->group(command.operands.empty() ? "" : "Takes");
  for (const console::Flag& flag : command.flags) declare(sub, flag, call);
  sub.footer("Examples:\n  rollwayctl " + join(command.examples, "\n  rollwayctl ") +
             "\n\nrollwayctl --help has the options that all commands take, such as --zookeeper and --json.");
}

int run(int argc, const char* const* argv) {
  // A closed pipe must not end a rollout.
  std::signal(SIGPIPE, SIG_IGN);
  console::Call call;
  CLI::App app("Publishes topologies and rolls them out to a Rollway fleet.", "rollwayctl");
  app.set_version_flag("--version", std::string("rollwayctl ") + release());
  app.require_subcommand(0, 1)->footer(kFooter);
  declare_common_flags(app, call);
  const std::vector<CommandGroup> groups = all_commands();
  std::map<std::string, const console::Command*> commands;
  std::vector<std::string> names;
  for (const CommandGroup& group : groups) {
    for (const console::Command& command : group.commands) {
      declare(app, group.title, command, call);
      commands.emplace(command.name, &command);
      names.push_back(command.name);
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> extras = app.remaining();
    if (!app.get_subcommands().empty() || extras.empty() || extras.front().starts_with('-'))
      return app.exit(error) == 0 ? console::kDone : console::kWrongUsage;
    std::cerr << "rollwayctl: unknown command " << quote(extras.front()) << "; "
              << suggest(extras.front(), names) << "\n";
    return console::kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return console::kWrongUsage;
  }
  const int status = execute(*commands.at(app.get_subcommands().front()->get_name()), call);
  call.remember();
  return status;
}

}  // namespace
}  // namespace rollway

int main(int argc, char** argv) { return rollway::run(argc, argv); }

#include "controller/commands/init/init.h"

#include <fcntl.h>

#include <filesystem>

#include "controller/commands/init/starter.h"
#include "controller/console/output.h"
#include "controller/model/versions/document.h"
#include "shared/base/file.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr const char* kDefaultName = "app";

Starter starter_of(const console::Call& call, const std::string& file) {
  Starter starter{call.text("name")};
  if (!call.has("name"))
    starter.name = file == "-" ? kDefaultName : std::filesystem::path(file).stem().string();
  if (!is_name(starter.name)) {
    throw UsageError("{} cannot be a topology's name; give --name, and {}", quote(starter.name), kNameRule);
  }
  for (const std::string& path : call.texts("path")) {
    if (path.empty()) throw UsageError("--path: expected a file or a glob, such as '/var/log/app/*.log'");
    starter.paths.push_back(std::filesystem::absolute(path).lexically_normal());
  }
  if (starter.paths.empty()) starter.paths = {fmt::format("/var/log/{}/*.log", starter.name)};
  for (const std::string& broker : split(join(call.texts("brokers"), ","), ',')) {
    if (!trim(broker).empty()) starter.brokers.emplace_back(trim(broker));
  }
  if (call.has("topic") && starter.brokers.empty()) throw UsageError("--topic needs --brokers HOST:PORT");
  starter.topic = call.has("topic") ? call.text("topic") : starter.name;
  return starter;
}

// The word as a shell must be given it.
std::string shell_word(const std::string& word) {
  if (is_name(replace_all(word, "/", "_"))) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

int run_init(console::Call& call) {
  const std::string fallback = (call.has("name") ? call.text("name") : kDefaultName) + ".json";
  const std::string file = call.operands.empty() ? fallback : call.operands[0];
  const Starter starter = starter_of(call, file);
  const std::string text = starter_topology(starter);
  for (const topology::Diagnostic& diagnostic : model::examine(text).diagnostics) {
    if (diagnostic.is_error) throw UsageError("{}: {}", diagnostic.path, diagnostic.message);
  }
  if (file == "-") {
    call.answer(Json::object({{"topology", starter.name}, {"text", text}}));
    if (!call.wants_json()) console::print(text);
    return console::kDone;
  }
  if (file_exists(file)) throw Error("{} exists already; name another file, or remove it", file);
  write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0666), text, file);
  call.say(fmt::format("Wrote {}: {} to {}.", file, console::some_of(starter.paths),
                       starter.brokers.empty() ? "the console" : "the Kafka topic " + starter.topic));
  call.say(fmt::format("  Run it here:  rollwayd --config {} --data-dir ./data", shell_word(file)));
  call.say(
      fmt::format("  Roll it out:  rollwayctl apply {} --selector role={}", shell_word(file), starter.name));
  call.answer(Json::object({{"topology", starter.name}, {"file", file}}));
  return console::kDone;
}

}  // namespace

console::Command init_command() {
  return {"init",
          "[FILE]",
          "Write a commented first topology, by default to app.json. FILE may be - for standard output.",
          {{"name", "NAME", "The topology's name. By default the file's."},
           {"path", "GLOB", "The files to follow (/var/log/NAME/*.log). Repeat it for more."},
           {"brokers", "HOST:PORT,...", "Send to this Kafka, and not to the console."},
           {"topic", "TOPIC", "The Kafka topic. By default the topology's name."}},
          {"init", "init web.json --path '/var/log/nginx/*.log' --brokers kafka-1:9092 --topic web"},
          run_init};
}

}  // namespace rollway::commands

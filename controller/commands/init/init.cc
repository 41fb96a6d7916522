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

InitOptions options_of(const console::Call& call, const std::string& file) {
  InitOptions options{call.text("name")};
  if (!call.has("name"))
    options.name = file == "-" ? kDefaultName : std::filesystem::path(file).stem().string();
  if (!is_name(options.name)) {
    throw UsageError("{} cannot be a topology's name; give --name, and {}", quote(options.name), kNameRule);
  }
  for (const std::string& path : call.texts("path")) {
    if (path.empty()) throw UsageError("--path: expected a file or a glob, such as '/var/log/app/*.log'");
    options.paths.push_back(std::filesystem::absolute(path).lexically_normal());
  }
  if (options.paths.empty()) options.paths = {fmt::format("/var/log/{}/*.log", options.name)};
  for (const std::string& broker : split(join(call.texts("brokers"), ","), ',')) {
    if (!trim(broker).empty()) options.brokers.emplace_back(trim(broker));
  }
  if (call.has("topic") && options.brokers.empty()) throw UsageError("--topic needs --brokers HOST:PORT");
  options.topic = call.has("topic") ? call.text("topic") : options.name;
  return options;
}

// The word as a shell must be given it.
std::string shell_word(const std::string& word) {
  if (is_name(replace_all(word, "/", "_"))) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

int run_init(console::Call& call) {
  const std::string fallback = (call.has("name") ? call.text("name") : kDefaultName) + ".json";
  const std::string file = call.operands.empty() ? fallback : call.operands[0];
  const InitOptions options = options_of(call, file);
  const std::string text = starter_topology(options);
  for (const topology::Diagnostic& diagnostic : model::validate(text).diagnostics) {
    if (diagnostic.is_error) throw UsageError("{}: {}", diagnostic.path, diagnostic.message);
  }
  if (file == "-") {
    call.answer(Json::object({{"topology", options.name}, {"text", text}}));
    if (!call.wants_json()) console::print(text);
    return console::kDone;
  }
  if (file_exists(file)) throw Error("{} exists already; name another file, or remove it", file);
  write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0666), text, file);
  call.say(fmt::format("Wrote {}: {} to {}.", file, console::some_of(options.paths),
                       options.brokers.empty() ? "the console" : "the Kafka topic " + options.topic));
  call.say(fmt::format("  Run it here:  rollwayd --config {} --data-dir ./data", shell_word(file)));
  call.say(
      fmt::format("  Roll it out:  rollwayctl apply {} --selector role={}", shell_word(file), options.name));
  call.answer(Json::object({{"topology", options.name}, {"file", file}}));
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

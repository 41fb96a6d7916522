#include "controller/filebeat/filebeat.h"

#include <algorithm>

#include "controller/filebeat/components.h"
#include "controller/filebeat/yaml.h"
#include "controller/translation/draft.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importing {
namespace filebeat {
namespace {

using enum ComponentKind;

constexpr const char* kChannelName = "main";

Steps tags_and_fields(const Settings& settings) {
  Steps steps = constants_at(settings, "fields", settings.flag("fields_under_root", false) ? "" : "fields.");
  if (const std::vector<std::string> tags = settings.texts("tags"); !tags.empty()) {
    steps.push_back(component("tags", {{"add", tags}}));
  }
  return steps;
}

// Filebeat's own fields are not made where a processor would drop them, so those need not be named either.
void forget_needless_removals(Steps& steps, const Json& source) {
  std::string before = source.dump();
  for (Json& step : steps) {
    if (step["type"].text() == "parse_json" || step["type"].text() == "if") break;
    if (step["type"].text() != "remove_fields" || !step.has("fields")) {
      before += step.dump();
      continue;
    }
    std::erase_if(step.at("fields").items(), [&before](const Json& field) {
      const std::string& name = field.text();
      return is_among(name.substr(0, name.find('.')), {"agent", "ecs", "input", "log", "host"}) &&
             before.find('"' + name) == std::string::npos;
    });
    if (step["fields"].items().empty()) step.erase("fields");
  }
  std::erase_if(steps, [](const Json& step) {
    return step["type"].text() == "remove_fields" && !step.has("fields") && !step.has("regex");
  });
}

class Importer {
 public:
  explicit Importer(Settings root) : root_(std::move(root)), draft_("filebeat", root_.report()) {}

  Json run() {
    add_channel();
    add_output();
    common_ = tags_and_fields(root_);
    last_ = import_processors(root_.items("processors"));
    append(last_, draft_.show_body_to_sinks());
    append(last_, preparation_);
    find_registry();
    std::vector<Settings> inputs = root_.items("filebeat.inputs");
    for (const Settings& input : root_.items("filebeat.prospectors")) inputs.push_back(input);
    if (inputs.empty()) root_.error_at("filebeat.inputs", "there are no inputs to import");
    for (const Settings& input : inputs) input.attempt("input", [&] { add_input(input); });
    account_for_the_rest();
    return draft_.finish();
  }

 private:
  void add_channel() {
    const Settings disk = root_.below("queue.disk");
    const bool is_on_disk = disk.has("");
    const bool is_added = is_on_disk && disk.attempt("queue", [&] {
      disk.tuning(
          {"path", "segment_size", "read_ahead", "write_ahead", "retry_interval", "max_retry_interval"});
      draft_.add(kChannel, kChannelName, component("file", {{"capacity", disk.text("max_size")}}),
                 disk.line());
    });
    if (!is_added) draft_.add(kChannel, kChannelName, component("memory"), root_.line("output"));
  }

  void add_output() {
    const Settings outputs = root_.below("output");
    bool has_one = false;
    for (const std::string& type : outputs.heads()) {
      const Settings output = outputs.below(type);
      if (!output.flag("enabled", true)) {
        output.note({""}, "this output is not enabled");
        continue;
      }
      output.attempt("output", [&] {
        if (std::exchange(has_one, true)) throw Error("Filebeat takes only one output");
        Steps steps;
        Json sink = import_output(type, output, steps);
        sink.members().insert(sink.members().begin() + 1, {"channel", kChannelName});
        preparation_ = checked(steps, output.line());
        carries_fields_ = sink["type"].text() == "lumberjack" || sink["codec"].text() == "json";
        sink_text_ = sink.dump();
        draft_.add(kSink, as_name(type), std::move(sink), output.line());
      });
    }
  }

  void find_registry() {
    const Json data = root_.text("path.data");
    const std::string path =
        root_.text("filebeat.registry.path", root_.text("filebeat.registry_file", "registry"));
    if (path.starts_with('/') || !data.is_null()) {
      registry_ = path.starts_with('/') ? path : data.text() + "/" + path;
    } else {
      root_.note_at("filebeat.inputs",
                    R"(to go on where Filebeat stopped, set "take_over" on each source to its )"
                    "registry; packages keep that in /var/lib/filebeat/registry");
    }
  }

  void add_input(const Settings& input) {
    if (!input.flag("enabled", true)) {
      input.note_at("enabled", "this input is not enabled, and is left out");
      input.take_below("");
      return;
    }
    ImportedInput imported = import_input(input);
    Steps own = imported.steps;
    append(own, common_);
    append(own, tags_and_fields(input));
    own = checked(own, input.line());
    append(own, import_processors(input.items("processors")));
    Steps later = own;
    append(later, last_);

    // What Filebeat adds by itself: some before the input's processors, and some after them.
    const auto is_wanted = [this](const std::string& field, const Steps& after) {
      const bool is_read = (list_of(after).dump() + sink_text_).find(field) != std::string::npos;
      return (carries_fields_ || is_read) && !is_discarded(field, after);
    };
    Json& options = imported.options;
    if (is_wanted("log.file.path", later)) options.set("path_field", "log.file.path");
    if (is_wanted("log.offset", later)) options.set("offset_field", "log.offset");
    Steps steps;
    if (imported.type != "container" && !options.has("deserializer") &&
        (carries_fields_ || is_wanted("@timestamp", later))) {
      steps.push_back(component("timestamp"));
    }
    if (is_wanted("input.type", later)) steps.push_back(assignment("static", "input.type", imported.type));
    append(steps, own);
    const std::string own_text = list_of(own).dump();
    const bool may_be_set =
        own_text.find("\"host") != std::string::npos || own_text.find("parse_json") != std::string::npos;
    const Json name = root_.text("name");
    for (const char* field : {"host.name", "agent.name"}) {
      if (!is_wanted(field, last_)) continue;
      steps.push_back(name.is_null() ? component("host", {{"field", field}})
                                     : assignment("static", field, name));
      steps.back().set("preserve_existing", may_be_set);
    }
    if (is_wanted("agent.type", last_)) {
      steps.push_back(assignment("static", "agent.type", "filebeat"));
      root_.note_at("output",
                    "the fields agent.id, agent.ephemeral_id, agent.version and ecs.version are not sent");
    }
    steps = checked(steps, input.line());
    append(steps, last_);
    forget_needless_removals(steps, options);
    cover_dotted_keys(steps);

    options.set("take_over", registry_);
    options.set("channels", std::vector<std::string>{kChannelName});
    const std::string source = draft_.free_name(kSource, input.text("id", imported.type));
    draft_.add(kSource, source, std::move(options), input.line());
    draft_.extend(source, steps);
  }

  bool has_modules() const {
    const std::vector<std::string> names = list_folder(parent_folder(root_.report().file()) + "/modules.d");
    return std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(".yml"); });
  }

  void account_for_the_rest() const {
    constexpr std::string_view kModules =
        "modules parse in Elasticsearch, and are not imported; add their files as inputs";
    root_.refuse({"filebeat.modules"}, kModules);
    if (root_.has("filebeat.config.modules") && has_modules())
      root_.refuse({"filebeat.config.modules.path"}, kModules);
    root_.note({"filebeat.config.modules"},
               "modules are not imported; none is enabled in modules.d beside this file");
    root_.refuse({"filebeat.config.inputs.path"},
                 "inputs in other files are not read; paste them into filebeat.inputs");
    root_.refuse({"filebeat.autodiscover"},
                 "Rollway does not discover containers; use a container input with a glob");
    root_.note({"setup"}, "this sets up Elasticsearch or Kibana, which Rollway does not talk to");
    root_.note({"logging", "monitoring", "xpack.monitoring", "http", "path", "seccomp", "keystore", "name"},
               "this concerns Filebeat's own process; see rollwayd --help");
    root_.tuning(
        {"queue", "max_procs", "filebeat.registry", "filebeat.shutdown_timeout", "filebeat.config.inputs"});
    root_.finish();
  }

  Settings root_;
  Draft draft_;
  Steps common_;
  Steps preparation_;
  // The global processors, and what the output needs.
  Steps last_;
  Json registry_;
  bool carries_fields_ = true;
  std::string sink_text_;
};

}  // namespace

Json duration_at(const Settings& settings, std::string_view key) {
  const std::string text = settings.text(key, "0");
  if (text.starts_with("${")) return text;
  int64_t millis = 0;
  settings.blame(key, [&] {
    for (size_t start = 0; start < text.size();) {
      const size_t unit = text.find_first_not_of("0123456789.", start);
      const size_t end = std::min(text.find_first_of("0123456789", unit), text.size());
      millis +=
          parse_duration(text.substr(start, end - start) + (unit == std::string::npos ? "s" : "")).count();
      start = std::max(end, start + 1);
    }
  });
  return millis > 0 ? duration_of(millis) : Json();
}

Steps constants_at(const Settings& settings, std::string_view key, const std::string& prefix) {
  Json fields;
  for (const Setting& entry : settings.take_below(key)) {
    if (!entry.value.is_null()) fields.set(prefix + entry.key, entry.value);
  }
  return fields.is_null() ? Steps() : Steps{component("static", {{"fields", fields}})};
}

}  // namespace filebeat

Json import_filebeat(const std::string& text, const Report& report) {
  const Json document = filebeat::read_yaml(text, report);
  if (!document.is_object())
    throw LineError(1, R"(this is no Filebeat configuration; one has "filebeat.inputs:")");
  return filebeat::Importer(Settings::of_object(report, document, "")).run();
}

}  // namespace rollway::importing

#include "controller/importers/filebeat/filebeat.h"

#include <algorithm>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/filebeat/own_fields.h"
#include "controller/importers/filebeat/translators.h"
#include "controller/importers/filebeat/yaml.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers::filebeat {
namespace {

using enum topology::ComponentKind;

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
    if (is_among(step["type"].text(), {"parse_json", "unnest", "if"})) break;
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
  Importer(Settings root, const std::string& version)
      : root_(std::move(root)),
        version_(version, root_.has("filebeat.prospectors") || root_.has("filebeat.config.prospectors")),
        builder_("filebeat", root_.report()) {}

  Json run() {
    add_channel();
    add_output();
    common_ = tags_and_fields(root_);
    last_ = import_processors(root_.items("processors"));
    append(last_, builder_.copy_body_for_sinks());
    find_registry();
    std::vector<Settings> inputs = root_.items("filebeat.inputs");
    for (const Settings& input : root_.items("filebeat.prospectors")) inputs.push_back(input);
    if (inputs.empty()) root_.error_at("filebeat.inputs", "there are no inputs to import");
    for (const Settings& input : inputs) input.try_import("input", [&] { add_input(input); });
    account_for_the_rest();
    return builder_.finish();
  }

 private:
  void add_channel() {
    const Settings disk = root_.below("queue.disk");
    const bool is_on_disk = disk.has("");
    const bool is_added = is_on_disk && disk.try_import("queue", [&] {
      disk.tuning(
          {"path", "segment_size", "read_ahead", "write_ahead", "retry_interval", "max_retry_interval"});
      builder_.add(kChannel, kChannelName, component("file", {{"capacity", disk.text("max_size")}}),
                   disk.line());
    });
    if (!is_added) builder_.add(kChannel, kChannelName, component("memory"), root_.line("output"));
  }

  void add_output() {
    const Settings outputs = root_.below("output");
    bool has_one = false;
    for (const std::string& type : outputs.child_keys()) {
      const Settings output = outputs.below(type);
      if (!output.flag("enabled", true)) {
        output.note({""}, "this output is not enabled");
        continue;
      }
      output.try_import("output", [&] {
        if (std::exchange(has_one, true)) throw Error("Filebeat takes only one output");
        Steps steps;
        Json sink = import_output(type, output, steps);
        sink.members().insert(sink.members().begin() + 1, {"channel", kChannelName});
        if (sink["type"].text() == "lumberjack") steps.push_back(metadata_for(output));
        preparation_ = validated(steps, output.line());
        carries_fields_ = sink["type"].text() == "lumberjack" || sink["codec"].text() == "json";
        sink_ = sink;
        sink_.location.line = output.line();
        builder_.add(kSink, as_name(type), std::move(sink), output.line());
      });
    }
  }

  // Logstash pipelines name their indices by these.
  Json metadata_for(const Settings& output) const {
    if (!version_.is_given) {
      output.note_at("", fmt::format("@metadata.version is sent as {}; if index names use it, give your own "
                                     "with --filebeat-version",
                                     version_.version));
    }
    return component("static",
                     {{"fields", Json::object({{"@metadata.type", version_.is_before_7 ? "doc" : "_doc"},
                                               {"@metadata.version", version_.version}})}});
  }

  // Whether one of Filebeat's own fields is sent or read, given the steps that come after it is made.
  bool is_wanted(const std::string& field, const Steps& after) const {
    return (carries_fields_ || is_read(field, after)) && !is_discarded(field, after);
  }

  bool is_read(const std::string& field, Steps after) const {
    after.push_back(sink_);
    return std::ranges::any_of(fields_read(list_of(after)),
                               [&field](const std::string& name) { return covers(name, field); });
  }

  // What Filebeat says of the file and the input, before the input's processors.
  Steps describe_input(ImportedInput& imported, const Steps& after) const {
    Json& options = imported.options;
    const char* path = version_.is_before_7 ? "source" : "log.file.path";
    const char* offset = version_.is_before_7 ? "offset" : "log.offset";
    // Later releases of version 6 have the path under both names.
    const bool copies_path = version_.is_before_7 && version_.is_given && is_read("log.file.path", after);
    if (copies_path || is_wanted(path, after)) options.set("path_field", path);
    if (is_wanted(offset, after)) options.set("offset_field", offset);
    Steps steps;
    if (copies_path) steps.push_back(assignment("copy", path, "log.file.path"));
    if (imported.type != "container" && !options.has("deserializer") &&
        (carries_fields_ || is_wanted("@timestamp", after))) {
      steps.push_back(component("timestamp"));
    }
    if (is_wanted("input.type", after)) steps.push_back(assignment("static", "input.type", imported.type));
    if (version_.is_before_7 && is_wanted("prospector.type", after))
      steps.push_back(assignment("static", "prospector.type", imported.type));
    return steps;
  }

  // What it says of itself and its host, between the input's processors and the global ones.
  Steps describe_agent(bool may_be_set, const Steps& after) const {
    const std::string agent = version_.is_before_7 ? "beat." : "agent.";
    const Json name = root_.text("name");
    Steps steps;
    const auto add = [&](const std::string& field, const Json& value) {
      if (!is_wanted(field, after)) return;
      steps.push_back(value.is_null() ? component("host", {{"field", field}})
                                      : assignment("static", field, value));
      steps.back().set("preserve_existing", may_be_set);
    };
    add("host.name", name);
    add(agent + "name", name);
    if (version_.is_before_7 || version_.version.starts_with("7.") ||
        (!version_.is_given && is_read("agent.hostname", after))) {
      add(agent + "hostname", {});
    }
    if (version_.is_given) add(agent + "version", version_.version);
    if (!version_.is_before_7 && is_wanted("agent.type", after)) {
      steps.push_back(assignment("static", "agent.type", "filebeat"));
      root_.note_at("output", "the fields agent.id, agent.ephemeral_id and ecs.version are not sent");
    }
    return steps;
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
    own = validated(own, input.line());
    append(own, import_processors(input.items("processors")));
    Steps last = last_;
    Steps later = own;
    append(later, last);
    if (!carries_fields_) append(last, validated(message_as_text(later), input.line()));
    append(last, preparation_);
    append(later, preparation_);

    Json& options = imported.options;
    Steps steps = validated(describe_input(imported, later), input.line());
    append(steps, own);
    const std::string own_text = list_of(own).dump();
    const bool may_be_set =
        own_text.find("\"host") != std::string::npos || own_text.find("unnest") != std::string::npos;
    append(steps, validated(describe_agent(may_be_set, last), input.line()));
    append(steps, last);
    report_unmade_fields(steps, sink_, version_, root_.report());
    forget_needless_removals(steps, options);

    options.set("take_over", registry_);
    options.set("channels", std::vector<std::string>{kChannelName});
    const std::string source = builder_.unused_name(kSource, input.text("id", imported.type));
    builder_.add(kSource, source, std::move(options), input.line());
    builder_.add_steps(source, steps);
  }

  bool has_modules() const {
    const std::vector<std::string> names = list_folder(parent_folder(root_.report().file()) + "/modules.d");
    return std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(".yml"); });
  }

  void account_for_the_rest() const {
    constexpr std::string_view kModules =
        "modules parse in Elasticsearch, and are not imported; add their files as inputs";
    root_.unsupported({"filebeat.modules"}, kModules);
    if (root_.has("filebeat.config.modules") && has_modules())
      root_.unsupported({"filebeat.config.modules.path"}, kModules);
    root_.note({"filebeat.config.modules"},
               "modules are not imported; none is enabled in modules.d beside this file");
    root_.unsupported({"filebeat.config.inputs.path"},
                      "inputs in other files are not read; paste them into filebeat.inputs");
    root_.unsupported({"filebeat.autodiscover"},
                      "Rollway does not discover containers; use a container input with a glob");
    root_.note({"setup"}, "this sets up Elasticsearch or Kibana, which Rollway does not talk to");
    root_.note({"logging", "monitoring", "xpack.monitoring", "http", "path", "seccomp", "keystore", "name"},
               "this concerns Filebeat's own process; see rollwayd --help");
    root_.tuning(
        {"queue", "max_procs", "filebeat.registry", "filebeat.shutdown_timeout", "filebeat.config.inputs"});
    root_.report_unread();
  }

  Settings root_;
  BeatVersion version_;
  TopologyBuilder builder_;
  Steps common_;
  Steps preparation_;
  // The global processors, and the copy of the body that the sink's templates may need.
  Steps last_;
  Json registry_;
  bool carries_fields_ = true;
  Json sink_;
};

}  // namespace

Json duration_at(const Settings& settings, std::string_view key) {
  const std::string text = settings.text(key, "0");
  if (text.starts_with("${")) return text;
  int64_t millis = 0;
  settings.in_key(key, [&] {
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

Json import_filebeat(const std::string& text, const Report& report, const std::string& version) {
  const Json document = filebeat::read_yaml(text, report);
  if (!document.is_object())
    throw LineError(1, R"(this is no Filebeat configuration; one has "filebeat.inputs:")");
  return filebeat::Importer(Settings::of_object(report, document, ""), version).run();
}

}  // namespace rollway::importers::filebeat

#include "controller/importers/filebeat/filebeat.h"

#include <algorithm>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/filebeat/own_fields.h"
#include "controller/importers/filebeat/yaml.h"
#include "shared/base/file.h"

namespace rollway::importers::filebeat {
namespace {

using enum topology::ComponentKind;

constexpr const char* kMain = "main";  // the one channel

Steps tags_and_fields(const Settings& settings) {
  const char* prefix = settings.flag("fields_under_root", false) ? "" : "fields.";
  return {constants_at(settings, "fields", prefix), add_tags(settings.texts("tags"))};
}

// Gives each input a source. All of them write to one channel, which the output's sink reads.
class Importer {
 public:
  Importer(const Settings& root, const std::string& version)
      : root_(root), own_fields_(root, version), builder_("filebeat", root.report()) {}

  Json run() {
    add_channel();
    add_output();
    global_fields_ = tags_and_fields(root_);
    global_steps_ = {import_processors(root_.items("processors")), builder_.copy_body_for_sinks()};
    registry_ = find_registry();
    std::vector<Settings> inputs = root_.items("filebeat.inputs");
    for (const Settings& input : root_.items("filebeat.prospectors")) inputs.push_back(input);
    if (inputs.empty()) root_.error_at("filebeat.inputs", "there are no inputs to import");
    for (const Settings& input : inputs) input.try_import("input", [&] { add_input(input); });
    report_other_settings();
    return builder_.finish();
  }

 private:
  void add_channel() {
    const Settings disk = root_.below("queue.disk");
    const auto add_file_channel = [&] {
      disk.tuning(
          {"path", "segment_size", "read_ahead", "write_ahead", "retry_interval", "max_retry_interval"});
      builder_.add(kChannel, kMain, component("file", {{"capacity", disk.text("max_size")}}), disk.line());
    };
    if (!disk.has("") || !disk.try_import("queue", add_file_channel))
      builder_.add(kChannel, kMain, component("memory"), root_.line("output"));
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
        const Json sink = import_output(type, output, steps);
        if (type == "logstash") steps += own_fields_.metadata_steps(output);
        output_steps_ = validated(steps, output.line());
        own_fields_.set_sink(sink, output.line());
        builder_.add_sink(as_name(type), kMain, sink, output.line());
      });
    }
  }

  // Null if the file does not say where it is.
  Json find_registry() const {
    const Json data = root_.text("path.data");
    const std::string path =
        root_.text("filebeat.registry.path", root_.text("filebeat.registry_file", "registry"));
    if (path.starts_with('/')) return path;
    if (!data.is_null()) return data.text() + "/" + path;
    root_.note_at("filebeat.inputs", R"(to resume where Filebeat stopped, set "take_over" on each source to )"
                                     "its registry; packages keep that in /var/lib/filebeat/registry");
    return {};
  }

  void add_input(const Settings& input) {
    if (!input.flag("enabled", true)) {
      input.note_at("enabled", "this input is not enabled, and is left out");
      input.take_below("");
      return;
    }
    const uint32_t line = input.line();
    ImportedInput imported = import_input(input);
    const Steps own{validated({imported.steps, global_fields_, tags_and_fields(input)}, line),
                    import_processors(input.items("processors"))};
    const Steps as_text = own_fields_.are_sent() ? Steps() : message_as_text({own, global_steps_});
    const Steps last{global_steps_, validated(as_text, line), output_steps_};
    Steps steps{validated(own_fields_.input_steps(imported, {own, global_steps_, output_steps_}), line), own,
                validated(own_fields_.agent_steps(own, last), line), last};
    own_fields_.report_unmade(steps);
    OwnFields::drop_needless_removals(steps, imported.options);

    imported.options.set("take_over", registry_);
    const std::string name = input.text("id", imported.type);
    builder_.add_source(name, imported.options, {"channels", Strings{kMain}}, steps, line);
  }

  bool has_modules() const {
    const Strings names = list_folder(parent_folder(root_.report().file()) + "/modules.d");
    return std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(".yml"); });
  }

  void report_other_settings() const {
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
    root_.note({"setup"}, "this sets up Elasticsearch or Kibana, which Rollway does not use");
    root_.note({"logging", "monitoring", "xpack.monitoring", "http", "path", "seccomp", "keystore", "name"},
               "this concerns Filebeat's own process; see rollwayd --help");
    root_.tuning(
        {"queue", "max_procs", "filebeat.registry", "filebeat.shutdown_timeout", "filebeat.config.inputs"});
    root_.report_unread();
  }

  Settings root_;
  OwnFields own_fields_;
  TopologyBuilder builder_;
  Json registry_;
  Steps global_fields_;
  Steps global_steps_;  // the global processors, and the copy of the body that the sink may need
  Steps output_steps_;
};

}  // namespace

Json import_filebeat(const std::string& text, const Report& report, const std::string& version) {
  const Json document = expand_variables(read_yaml(text, report), report);
  if (!document.is_object()) throw LineError(1, R"(not a Filebeat configuration; it needs filebeat.inputs)");
  return Importer(Settings::of_object(report, document), version).run();
}

}  // namespace rollway::importers::filebeat

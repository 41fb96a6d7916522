#include "controller/importers/logstash/logstash.h"

#include <algorithm>
#include <set>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

using enum topology::ComponentKind;
using Names = std::vector<std::string>;

constexpr const char* kRoute = "@metadata.route";
constexpr size_t kMaxRoutes = 256;

// A selector picks channels by one field. So each output has a channel, the steps write the names of the
// conditional outputs that an event meets into a field, and the selector lists every value that can result.
struct Routing {
  Steps steps;
  std::set<Names> routes{Names()};
};

class Importer {
 public:
  explicit Importer(const Report& report) : report_(report), builder_("logstash", report) {}

  Json run(const Pipeline& configuration) {
    Steps filters = import_filters(configuration.filters, report_);
    Names always;
    const Routing routing = add_outputs(configuration.outputs, &always);
    append(filters, simplified(routing));
    append(filters, builder_.copy_body_for_sinks());
    write_message_as_text(filters);
    set_body(filters);
    const JsonMember routes = selector_of(routing, always);
    // The sinks' templates read fields too.
    Steps readers = filters;
    append(readers, sinks_);
    if (configuration.inputs.empty())
      report_.error(1, "there is no input; join the files of one pipeline first");
    for (const Statement& statement : configuration.inputs) {
      const Settings input = settings_of(statement, report_);
      input.try_import("input", [&] {
        Steps steps;
        Json source = import_input(statement.plugin, input, readers, steps);
        source.set(routes.key, routes.value);
        steps = validated(steps, statement.line);
        const std::string name = builder_.unused_name(kSource, input.text("id", statement.plugin));
        builder_.add(kSource, name, std::move(source), statement.line);
        builder_.add_steps(name, steps);
        builder_.add_steps(name, filters);
      });
    }
    return builder_.finish();
  }

 private:
  // Its name, or "" if it is left out.
  std::string add_output(const Statement& statement) {
    const Settings output = settings_of(statement, report_);
    const std::string name = builder_.unused_name(kSink, output.text("id", statement.plugin));
    const bool is_added = output.try_import("output", [&] {
      std::string body;
      Json sink = import_output(statement.plugin, output, body);
      sink.members().insert(sink.members().begin() + 1, {"channel", name});
      const std::string codec = sink["codec"].text();
      builder_.add(kSink, name, sink, statement.line);
      sinks_.push_back(std::move(sink));
      if (codec == "json") writes_json_ = true;
      if (codec == "raw" && body.empty()) message_line_ = statement.line;
      builder_.add(kChannel, name, component("memory"), statement.line);
      bodies_.emplace(body, statement.line);
    });
    return is_added ? name : "";
  }

  // Outputs outside any if go to `always`, where that is given.
  Routing add_outputs(const std::vector<Statement>& statements, Names* always = nullptr) {
    Routing all;
    for (const Statement& statement : statements) {
      Routing next;
      if (statement.plugin.empty()) {
        next = add_choice(statement);
      } else if (const std::string name = add_output(statement); always != nullptr && !name.empty()) {
        always->push_back(name);
      } else if (!name.empty()) {
        next = {{assignment("set", kRoute, fmt::format("%{{{}:}}+{}", kRoute, name))}, {{name}}};
      }
      if (all.routes.size() * next.routes.size() > kMaxRoutes) {
        throw LineError(statement.line,
                        "the ifs around the outputs can combine in too many ways; join them with else");
      }
      std::set<Names> routes;
      for (const Names& first : all.routes) {
        for (Names route : next.routes) {
          route.insert(route.begin(), first.begin(), first.end());
          routes.insert(std::move(route));
        }
      }
      all.routes = std::move(routes);
      append(all.steps, next.steps);
    }
    return all;
  }

  // Outputs change no event, so the branches of a chain can stand side by side, however many there are.
  Routing add_choice(const Statement& first) {
    Routing choice{.routes = {}};
    const auto add = [&](const Json& condition, const std::vector<Statement>& statements) {
      const Routing inner = add_outputs(statements);
      choice.routes.insert(inner.routes.begin(), inner.routes.end());
      append(choice.steps, branch(condition, inner.steps));
    };
    std::vector<Json> earlier;
    for (const Statement* statement = &first;; statement = statement->otherwise.data()) {
      Json condition;
      try {
        condition = import_condition(statement->condition);
        validated({component("drop", {{"when", condition}})}, 0);
      } catch (const Error& error) {
        report_.error(statement->line,
                      fmt::format("{}; this branch and those after it are left out", error.what()));
        choice.routes.emplace();
        return choice;
      }
      add(all_of({condition, earlier.empty() ? Json() : negated(any_of(earlier))}), statement->then);
      earlier.push_back(condition);
      if (statement->otherwise.size() == 1 && statement->otherwise[0].plugin.empty()) continue;
      add(negated(any_of(earlier)), statement->otherwise);
      return choice;
    }
  }

  static bool are_single(const Routing& routing) {
    return std::ranges::all_of(routing.routes, [](const Names& route) { return route.size() <= 1; });
  }

  // Where no event meets two conditional outputs, the field holds just a name.
  static Steps simplified(const Routing& routing) {
    if (!are_single(routing)) return routing.steps;
    const std::string text = replace_all(list_of(routing.steps).dump(), fmt::format("%{{{}:}}+", kRoute), "");
    return validated(Json::parse(replace_all(text, R"("type":"set")", R"("type":"static")")).items(), 0);
  }

  static JsonMember selector_of(const Routing& routing, const Names& always) {
    if (routing.steps.empty()) return {"channels", always};
    Json mapping = Json::object();
    for (Names route : routing.routes) {
      if (route.empty()) continue;
      const std::string key = (are_single(routing) ? "" : "+") + join(route, "+");
      route.insert(route.begin(), always.begin(), always.end());
      mapping.set(key, route);
    }
    return {"selector",
            component("multiplexing", {{"field", kRoute}, {"mapping", mapping}, {"default", always}})};
  }

  void write_message_as_text(Steps& filters) const {
    const Steps steps = message_as_text(filters);
    if (message_line_ == 0 || steps.empty()) return;
    append(filters, validated(steps, message_line_));
    if (writes_json_) {
      report_.error(
          message_line_,
          "outputs share one body, so if a filter makes the message an object or a number, the JSON "
          "outputs get it as text too; give the json filter a target");
    }
  }

  void set_body(Steps& filters) const {
    for (const auto& [body, line] : bodies_) {
      if (body.empty()) continue;
      if (bodies_.size() == 1) {
        append(filters, validated({assignment("set", "@body", body)}, line));
      } else {
        report_.error(
            line, "outputs share one body, so this one's format is left out; it writes the message alone");
      }
    }
  }

  const Report& report_;
  TopologyBuilder builder_;
  std::vector<Json> sinks_;
  bool writes_json_ = false;
  // Of an output that writes the message alone, or 0.
  uint32_t message_line_ = 0;
  // The templates that outputs want as the body, with a line of each. "" is the body as it is.
  std::map<std::string, uint32_t> bodies_;
};

}  // namespace

Json import_logstash(std::string_view text, const Report& report) {
  return logstash::Importer(report).run(logstash::parse_pipeline(text, report));
}

}  // namespace rollway::importers::logstash

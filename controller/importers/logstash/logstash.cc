#include "controller/importers/logstash/logstash.h"

#include <algorithm>
#include <map>
#include <set>

#include "controller/importers/common/topology_builder.h"
#include "controller/importers/logstash/translators.h"
#include "shared/base/text.h"

namespace rollway::importers::logstash {
namespace {

using enum topology::ComponentKind;

constexpr const char* kRoute = "@metadata.route";
constexpr size_t kMaxRoutes = 256;

// How events reach conditional outputs. A selector picks channels by one field. So each output has a channel,
// `steps` append "+NAME" to kRoute for each conditional output that an event reaches, and the selector maps
// every value that can result.
struct Routing {
  Steps steps;
  // Each set of outputs that one event can reach, in the order of the file.
  std::set<Strings> routes{Strings()};

  // Continues with the statements that follow. Any of their routes can follow any of these.
  void append(const Routing& next, uint32_t line) {
    if (routes.size() * next.routes.size() > kMaxRoutes)
      throw LineError(line, "the ifs around the outputs can combine in too many ways; join them with else");
    for (const Strings& first : std::exchange(routes, {})) {
      for (Strings route : next.routes) {
        route.insert(route.begin(), first.begin(), first.end());
        routes.insert(std::move(route));
      }
    }
    steps += next.steps;
  }

  // If no event reaches two conditional outputs, the field holds just a name.
  bool is_exclusive() const {
    return std::ranges::all_of(routes, [](const Strings& route) { return route.size() <= 1; });
  }

  Steps simplified_steps() const {
    if (!is_exclusive()) return steps;
    const Steps named = rewritten(steps, fmt::format("%{{{}:}}+", kRoute), "");
    return validated(rewritten(named, R"("type":"set")", R"("type":"static")"), 0);
  }

  // The source's "channels" or "selector". `always` are the outputs outside any if.
  JsonMember selector(const Strings& always) const {
    if (steps.empty()) return {"channels", always};
    Json mapping = Json::object();
    for (Strings route : routes) {
      if (route.empty()) continue;
      const std::string key = (is_exclusive() ? "" : "+") + join(route, "+");
      route.insert(route.begin(), always.begin(), always.end());
      mapping.set(key, route);
    }
    return {"selector",
            component("multiplexing", {{"field", kRoute}, {"mapping", mapping}, {"default", always}})};
  }
};

class Importer {
 public:
  explicit Importer(const Report& report) : report_(report), builder_("logstash", report) {}

  Json run(const Pipeline& pipeline) {
    Steps filters = import_filters(pipeline.filters, report_);
    const Routing routing = add_outputs(pipeline.outputs, false);
    filters += {routing.simplified_steps(), builder_.copy_body_for_sinks()};
    filters += {message_steps(filters), format_steps()};
    if (pipeline.inputs.empty()) report_.error(1, "there is no input; join the files of one pipeline first");
    for (const Statement& statement : pipeline.inputs) {
      const Settings input = settings_of(statement, report_);
      input.try_import("input", [&] {
        Steps steps;
        // The sinks' templates read fields too.
        const Json source = import_input(statement.plugin, input, {filters, sinks_}, steps);
        steps = {validated(steps, statement.line), filters};
        const std::string name = input.text("id", statement.plugin);
        builder_.add_source(name, source, routing.selector(always_), steps, statement.line);
      });
    }
    return builder_.finish();
  }

 private:
  Routing add_output(const Statement& statement, bool is_conditional) {
    const Settings output = settings_of(statement, report_);
    const std::string name = builder_.unused_name(kSink, output.text("id", statement.plugin));
    const bool is_added = output.try_import("output", [&] {
      std::string body;
      const Json sink = import_output(statement.plugin, output, body);
      builder_.add_sink(name, name, sink, statement.line);
      builder_.add(kChannel, name, component("memory"), statement.line);
      sinks_ += sink;
      if (sink["codec"].text() == "json") writes_json_ = true;
      if (sink["codec"].text() == "raw" && body.empty()) message_line_ = statement.line;
      bodies_.emplace(body, statement.line);
      if (!is_conditional) always_.push_back(name);
    });
    if (!is_added || !is_conditional) return {};
    return {assignment("set", kRoute, fmt::format("%{{{}:}}+{}", kRoute, name)), {Strings{name}}};
  }

  Routing add_outputs(const Block& statements, bool is_conditional) {
    Routing all;
    for (const Statement& each : statements)
      all.append(each.branches.empty() ? add_output(each, is_conditional) : add_conditional(each), each.line);
    return all;
  }

  // Outputs change no event, so the branches need not be nested, however many there are.
  Routing add_conditional(const Statement& conditional) {
    Routing routing{.routes = {}};
    std::vector<Json> earlier;
    const auto add = [&](const Json& condition, const Block& statements) {
      const Routing inner = add_outputs(statements, true);
      routing.routes.insert(inner.routes.begin(), inner.routes.end());
      const Json none_earlier = only_if(!earlier.empty(), negated(any_of(earlier)));
      routing.steps +=
          branch(condition.is_null() ? none_earlier : all_of({condition, none_earlier}), inner.steps);
      earlier.push_back(condition);
    };
    for (const Branch& each : conditional.branches) {
      Json condition;
      try {
        condition = import_condition(each.condition);
      } catch (const Error& error) {
        report_.error(each.line, fmt::format("{}; this and later branches are left out", error.what()));
        routing.routes.emplace();
        return routing;
      }
      add(condition, each.then);
    }
    add({}, conditional.otherwise);
    return routing;
  }

  // An output that writes the message alone needs it as text.
  Steps message_steps(const Steps& filters) const {
    const Steps steps = message_as_text(filters);
    if (!message_line_ || steps.empty()) return {};
    if (writes_json_) {
      report_.error(
          *message_line_,
          "outputs share one body, so if a filter makes the message an object or a number, the JSON "
          "outputs get it as text too; give the json filter a target");
    }
    return validated(steps, *message_line_);
  }

  // A codec's format replaces the body, which is possible only if all outputs agree on it.
  Steps format_steps() const {
    for (const auto& [body, line] : bodies_) {
      if (body.empty()) continue;
      if (bodies_.size() == 1) return validated(assignment("set", "@body", body), line);
      report_.error(line, "outputs share one body, so this format is left out; only the message is written");
    }
    return {};
  }

  const Report& report_;
  TopologyBuilder builder_;
  Steps sinks_;
  Strings always_;  // the outputs outside any if
  bool writes_json_ = false;
  std::optional<uint32_t> message_line_;  // of an output that writes the message alone
  // The templates that outputs want as the body, with a line of each. "" is the body as it is.
  std::map<std::string, uint32_t> bodies_;
};

}  // namespace

Json import_logstash(std::string_view text, const Report& report) {
  return Importer(report).run(parse_pipeline(text, report));
}

}  // namespace rollway::importers::logstash

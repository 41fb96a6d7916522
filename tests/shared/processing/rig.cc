#include "tests/shared/processing/rig.h"

#include <fcntl.h>

#include "shared/base/error.h"
#include "shared/codec/codec.h"
#include "shared/codec/json_reader.h"
#include "shared/interceptors/common/registry.h"
#include "shared/processing/selector.h"
#include "shared/topology/topology.h"

namespace rollway::processing {
namespace {

Json source_of(std::string_view interceptors, std::string_view selector) {
  topology::Catalog catalog;
  interceptors::declare_interceptors(catalog);
  declare_selectors(catalog);
  Json source;
  const Json steps = Json::parse(fmt::format("[{}]", interceptors));
  for (const Json& step : steps.items()) {
    source.at("interceptors")
        .push(topology::parse_component(step.dump(), topology::ComponentKind::kInterceptor, catalog));
  }
  if (selector.empty()) selector = R"({"type": "replicating", "channels": ["main"]})";
  source.set("selector", topology::parse_component(selector, topology::ComponentKind::kSelector, catalog));
  return source;
}

}  // namespace

Rig::Rig(std::string_view interceptors, std::string_view selector, const std::string& file)
    : processor(source_of(interceptors, selector),
                {"web-1", "", [&file](const std::string&) { return file; }, "node-1",
                 [](const std::string& path) { return open_file(path, O_RDONLY); }}) {}

std::unique_ptr<Batch> Rig::batch_of(const Texts& inputs) {
  auto batch = std::make_unique<Batch>();
  batch->received = 1'714'979'289'123;
  codec::JsonReader json;
  for (const std::string& input : inputs) {
    batch->events.push_back(
        input.starts_with('=')
            ? codec::event_of_document(json.read(input.substr(1), batch->arena).value(), batch->arena)
            : Event{batch->arena.copy(input)});
    batch->events.back().offset = batch->events.size();
  }
  return batch;
}

Texts Rig::run(const Texts& inputs) const {
  const Processor::Outcome result = outcome(inputs);
  return result.routes.empty() ? Texts() : as_json(*result.routes[0].batch);
}

std::string Rig::operator()(const std::string& input) const {
  const Texts events = run({input});
  return events.empty() ? "gone" : events[0];
}

std::string Rig::report() const {
  status::Source report;
  processor.report(report);
  return to_json(report)["interceptors"].dump();
}

Texts as_json(const Batch& batch) {
  Texts events;
  for (const Event& event : batch.events) events.push_back(codec::event_as_json(event));
  return events;
}

std::string build_error(std::string_view interceptors, const std::string& file) {
  try {
    const Rig rig(interceptors, "", file);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace rollway::processing

#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "node/pipeline/engine.h"
#include "shared/catalog/builtin.h"
#include "tests/support/scratch.h"

namespace rollway::pipeline {

using Lines = std::vector<std::string>;

struct FakeSourceOptions : topology::Options {
  static constexpr std::string_view kType = "fake";
  std::string id = required("id", Type::text(), "");
};

struct FakeSinkOptions : topology::Options {
  static constexpr std::string_view kType = "fake";
  std::string id = required("id", Type::text(), "");
  std::optional<std::string> queue = option("queue", Type::text(), "");
  std::optional<std::string> key = option("key", Type::watched_file(), "");
};

// A real engine with `fake` sources and sinks, which the test drives. Each is known by its "id".
// A source whose id starts with "udp" cannot read its events again.
class Rig : public testing::Test {
 protected:
  struct FakeSource final : Source {
    FakeSource(Rig& rig, const SourceSetup& setup)
        : rig(rig), id(setup.options<FakeSourceOptions>().id), port(setup.port) {
      if (id == "broken") throw Error("it cannot be built").at("id");
    }
    void start() override {
      rig.sources[id] = this;
      ++rig.starts[id];
    }
    void stop() override { rig.sources.erase(id); }
    void resume() override { ++resumes; }
    bool can_reread() const override { return !id.starts_with("udp"); }

    Rig& rig;
    std::string id;
    SourcePort& port;
    int resumes = 0;
  };

  struct FakeSink final : Sink {
    FakeSink(Rig& rig, const SinkSetup& setup)
        : rig(rig),
          id(setup.options<FakeSinkOptions>().id),
          queue(setup.options<FakeSinkOptions>().queue),
          port(setup.port) {
      if (id == "broken") throw Error("it cannot be built");
    }
    ~FakeSink() override {
      std::erase_if(rig.sinks, [this](const auto& entry) { return entry.second == this; });
    }
    void start() override {
      rig.sinks[id] = this;
      ++rig.starts[id];
    }
    bool is_ready() const override { return !is_down; }
    void send(Delivery delivery) override { in_flight.push_back(std::move(delivery)); }
    void recall() override {
      for (const Delivery& delivery : std::exchange(in_flight, {})) port.settle(delivery.id, delivery.batch);
    }
    std::optional<std::string> queue_key() const override { return queue; }
    void go_down() {
      is_down = true;
      port.set_trouble(Error("it is down"));
    }

    Rig& rig;
    std::string id;
    std::optional<std::string> queue;
    SinkPort& port;
    std::deque<Delivery> in_flight;
    bool is_down = false;
  };

  Rig() { restart(); }

  void restart() {
    engine.reset();
    node.reset();
    node.emplace(Settings{.data_dir = data.path(), .id = "rig"});
    topology::Catalog catalog = catalog::builtin_catalog();
    catalog.add(topology::declare<FakeSourceOptions>(topology::ComponentKind::kSource));
    catalog.add(topology::declare<FakeSinkOptions>(topology::ComponentKind::kSink));
    Factories factories;
    factories.sources["fake"] = [this](const SourceSetup& setup) {
      return std::make_unique<FakeSource>(*this, setup);
    };
    factories.sinks["fake"] = [this](const SinkSetup& setup) {
      return std::make_unique<FakeSink>(*this, setup);
    };
    engine.emplace(*node, std::move(catalog), std::move(factories));
  }

  // Takes the members of the three sections, and any more of the document's own.
  void apply(std::string_view source_text, std::string_view channel_text, std::string_view sink_text,
             std::string_view more = "") {
    engine->apply(
        "t", ++version,
        fmt::format(R"({{"name": "t", "sources": {{{}}}, "channels": {{{}}}, "sinks": {{{}}}, {}}})",
                    source_text, channel_text, sink_text, more));
  }

  void emit(const std::string& source, const Lines& lines) {
    auto batch = std::make_unique<Batch>();
    for (const std::string& line : lines) batch->events.push_back({batch->arena.copy(line)});
    sources.at(source)->port.emit(std::move(batch), [this, count = lines.size()] { acknowledged += count; });
  }

  void wait(const std::function<bool()>& condition) {
    if (!node->loop.run_until(condition, 60s)) throw Error("timed out: {}", to_json(engine->status()).dump());
  }

  // Lets everything that is due happen.
  void run_pending() {
    for (int i = 0; i < 8; ++i) {
      bool has_run = false;
      node->loop.post([&has_run] { has_run = true; });
      wait([&has_run] { return has_run; });
    }
  }

  void wait_in_flight(const std::string& id, size_t batches = 1) {
    wait([&] { return sinks.at(id)->in_flight.size() >= batches; });
  }

  // Waits for the sink's next batches, and delivers them.
  Lines deliver(const std::string& id, size_t batches = 1) {
    Lines lines;
    for (size_t i = 0; i < batches; ++i) {
      wait_in_flight(id);
      FakeSink& sink = *sinks.at(id);
      const Delivery delivery = sink.in_flight.front();
      sink.in_flight.pop_front();
      for (const Event& event : delivery.batch->events) lines.emplace_back(event.body);
      sink.port.settle(delivery.id);
    }
    run_pending();
    return lines;
  }

  // Also checks that the counters add up.
  Json status() const {
    Json topology = to_json(engine->status())["topologies"]["t"];
    const auto count = [&topology](const char* name) { return topology["events"][name].integer(); };
    EXPECT_EQ(count("in") + count("copied"),
              count("out") + count("queued") + count("filtered") + count("dead_lettered") + count("dropped"));
    return topology;
  }

  Scratch data;
  std::map<std::string, FakeSource*> sources;
  std::map<std::string, FakeSink*> sinks;
  std::map<std::string, int> starts;
  size_t acknowledged = 0;
  int64_t version = 0;
  std::optional<Node> node;
  std::optional<Engine> engine;
};

constexpr std::string_view kSource = R"("in": {"type": "fake", "id": "in", "channels": ["a"]})";
constexpr std::string_view kChannel = R"("a": {"type": "memory"})";
constexpr std::string_view kSink = R"("out": {"type": "fake", "id": "out", "channel": "a"})";

}  // namespace rollway::pipeline

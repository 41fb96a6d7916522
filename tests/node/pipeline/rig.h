#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "node/pipeline/engine.h"
#include "shared/catalog/builtin.h"
#include "tests/support/scratch.h"

namespace rollway::pipeline {

using Lines = std::vector<std::string>;

// A real engine whose `feed` sources and `hold` sinks the test works by hand. Each is known by its "id".
// A feed whose id starts with "udp" cannot read its events again.
class Rig : public testing::Test {
 protected:
  struct Feed final : Source {
    Feed(Rig& rig, const SourceSetup& setup) : rig(rig), id(setup.normalised["id"].text()), port(setup.port) {
      if (id == "broken") throw Error("it cannot be built").at("id");
    }
    void start() override {
      rig.feeds[id] = this;
      ++rig.starts[id];
    }
    void stop() override { rig.feeds.erase(id); }
    void resume() override { ++resumes; }
    bool can_reread() const override { return !id.starts_with("udp"); }

    Rig& rig;
    std::string id;
    SourcePort& port;
    int resumes = 0;
  };

  struct Hold final : Sink {
    Hold(Rig& rig, const SinkSetup& setup)
        : rig(rig),
          id(setup.normalised["id"].text()),
          way(setup.normalised["route"].text()),
          port(setup.port) {
      if (id == "broken") throw Error("it cannot be built");
    }
    ~Hold() override {
      std::erase_if(rig.holds, [this](const auto& entry) { return entry.second == this; });
    }
    void start() override {
      rig.holds[id] = this;
      ++rig.starts[id];
    }
    bool is_ready() const override { return !is_down; }
    void send(Delivery delivery) override { held.push_back(std::move(delivery)); }
    void recall() override {
      for (const Delivery& delivery : std::exchange(held, {})) port.settle(delivery.id, delivery.batch);
    }
    std::optional<std::string> queue_key() const override { return way; }
    void go_down() {
      is_down = true;
      port.set_trouble(Error("it is down"));
    }

    Rig& rig;
    std::string id;
    std::string way;
    SinkPort& port;
    std::deque<Delivery> held;
    bool is_down = false;
  };

  Rig() { restart(); }

  void restart() {
    engine.reset();
    node.reset();
    node.emplace(Settings{.data_dir = data.path(), .id = "rig"});
    topology::Catalog catalog = catalog::builtin_catalog();
    const topology::Option id = topology::required("id", topology::Type::text(), "");
    catalog.add({topology::ComponentKind::kSource, "feed", "", {id}});
    catalog.add({topology::ComponentKind::kSink,
                 "hold",
                 "",
                 {id, {"route", topology::Type::text(), ""}, {"key", topology::Type::watched_file(), ""}}});
    Factories factories;
    factories.sources["feed"] = [this](const SourceSetup& setup) {
      return std::make_unique<Feed>(*this, setup);
    };
    factories.sinks["hold"] = [this](const SinkSetup& setup) { return std::make_unique<Hold>(*this, setup); };
    engine.emplace(*node, std::move(catalog), std::move(factories));
  }

  // Takes the members of the three sections, and any more of the document's own.
  void apply(std::string_view sources, std::string_view channels, std::string_view sinks,
             std::string_view more = "") {
    engine->apply(
        "t", ++version,
        fmt::format(R"({{"name": "t", "sources": {{{}}}, "channels": {{{}}}, "sinks": {{{}}}, {}}})", sources,
                    channels, sinks, more));
  }

  void emit(const std::string& feed, const Lines& lines) {
    auto batch = std::make_unique<Batch>();
    for (const std::string& line : lines) batch->events.push_back({batch->arena.copy(line)});
    feeds.at(feed)->port.emit(std::move(batch), [this, count = lines.size()] { acknowledged += count; });
  }

  void wait(const std::function<bool()>& condition) {
    if (!node->loop.run_until(condition, 60s))
      throw Error("waited in vain: {}", to_json(engine->status()).dump());
  }

  // Lets everything that is due happen.
  void turn() {
    for (int i = 0; i < 8; ++i) {
      bool has_run = false;
      node->loop.post([&has_run] { has_run = true; });
      wait([&has_run] { return has_run; });
    }
  }

  void wait_held(const std::string& hold, size_t batches = 1) {
    wait([&] { return holds.at(hold)->held.size() >= batches; });
  }

  // Waits for the sink's next batches, and delivers them.
  Lines deliver(const std::string& hold, size_t batches = 1) {
    Lines lines;
    for (size_t i = 0; i < batches; ++i) {
      wait_held(hold);
      Hold& sink = *holds.at(hold);
      const Delivery delivery = sink.held.front();
      sink.held.pop_front();
      for (const Event& event : delivery.batch->events) lines.emplace_back(event.body);
      sink.port.settle(delivery.id);
    }
    turn();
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
  std::map<std::string, Feed*> feeds;
  std::map<std::string, Hold*> holds;
  std::map<std::string, int> starts;
  size_t acknowledged = 0;
  int64_t version = 0;
  std::optional<Node> node;
  std::optional<Engine> engine;
};

constexpr std::string_view kFeed = R"("in": {"type": "feed", "id": "in", "channels": ["a"]})";
constexpr std::string_view kChannel = R"("a": {"type": "memory"})";
constexpr std::string_view kHold = R"("out": {"type": "hold", "id": "out", "channel": "a"})";

}  // namespace rollway::pipeline

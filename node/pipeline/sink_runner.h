#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/pipeline/context.h"
#include "node/pipeline/sink_selector.h"
#include "node/runtime/factories.h"

namespace rollway::pipeline {

class ChannelRunner;

// One sink in the graph: what it has on loan, and how it fares.
class SinkRunner final : public SinkPort {
 public:
  // Builds the sink. Throws Error.
  SinkRunner(Context& context, ChannelRunner& lane, const Factories& factories, std::string name,
             const Json& options);
  ~SinkRunner() override;

  void start();
  void send(Delivery delivery);
  // Asks for its loans back, once for each. That is no failure of the sink.
  void recall();
  // Counts a failure, and recalls. `why` shows as its trouble until it acknowledges something again.
  void give_up_on(std::string why);

  void settle(uint64_t id, BatchPtr unsent, std::vector<Rejection> rejections) override;
  void set_trouble(const std::optional<Error>& error) override;
  void wake() override;
  std::vector<std::string> awaited() const override;
  bool replay_awaiting(const std::string& awaits) override;

  const std::string& name() const { return name_; }
  const std::string& route() const { return route_; }
  bool has_loans() const { return !loans_.empty(); }
  // Only what the sink itself reports.
  bool has_trouble() const { return !trouble_.empty(); }
  // How long it has held loans without acknowledging any.
  Millis silence() const { return has_loans() ? since(progressed_) : 0ms; }
  Candidate candidate() const;
  status::Sink status() const;

  int64_t rank = 0;
  Instant retired_at;

 private:
  struct Loan {
    size_t events;
    // Loans sent before one failure fail together, and count as one.
    uint64_t incident;
  };

  void note_failure();
  void note_trouble(const std::string& before);
  const std::string& shown_trouble() const { return trouble_.empty() ? suspicion_ : trouble_; }

  Context& context_;
  ChannelRunner& lane_;
  const std::string name_;
  const std::string type_;
  std::string route_;
  std::map<uint64_t, Loan> loans_;
  uint64_t incident_ = 0;
  bool is_started_ = false;
  bool is_recalled_ = false;
  Health health_;
  Instant progressed_;
  uint64_t out_ = 0;
  int64_t last_ack_ = 0;
  std::string trouble_;
  std::string suspicion_;
  int64_t trouble_since_ = 0;
  std::unique_ptr<Sink> sink_;
};

}  // namespace rollway::pipeline

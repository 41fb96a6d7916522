#include "node/sources/common/line_protocol.h"

#include "node/sources/common/framer.h"
#include "node/sources/syslog/message.h"
#include "shared/base/time.h"

namespace rollway {
namespace {

constexpr size_t kMostEvents = 4096;

// A stream of messages whose sender keeps no copy.
class TextSession : public Session {
 public:
  TextSession(Peer& peer, Framer::Style style) : peer_(peer), framer_(style) {}

  bool consume(std::string_view& input) override { return take(input, false); }
  void finish(std::string_view rest) override { take(rest, true); }
  bool client_resends() const override { return false; }

 protected:
  // Adds the messages' events to the batch, and returns the answer to them.
  virtual std::string fill(Batch& batch, const std::vector<Framer::Message>& messages) = 0;

  Peer& peer_;

 private:
  bool take(std::string_view& input, bool is_at_end) {
    const auto limit = static_cast<size_t>(peer_.options()["max_size"].integer());
    std::vector<Framer::Message> messages;
    while (messages.size() < kMostEvents) {
      const std::optional<Framer::Message> message = framer_.next(input, limit, is_at_end);
      if (!message) break;
      if (message->is_cut) peer_.drop("too_large", 1);
      messages.push_back(*message);
    }
    if (messages.empty()) return false;
    auto batch = std::make_unique<Batch>();
    batch->events.reserve(messages.size());
    std::string answer = fill(*batch, messages);
    peer_.emit(std::move(batch), std::move(answer));
    return messages.size() == kMostEvents;
  }

  Framer framer_;
};

class NetcatSession : public TextSession {
 public:
  explicit NetcatSession(Peer& peer) : TextSession(peer, Framer::Style::kLines) {}

  bool sends_answers() const override { return peer_.options()["acknowledge"].flag(); }

 private:
  std::string fill(Batch& batch, const std::vector<Framer::Message>& lines) override {
    std::string answers;
    for (const Framer::Message& line : lines) {
      if (!line.is_cut) batch.events.push_back({batch.arena.copy(line.text)});
      answers += line.is_cut ? "FAILED: the line is longer than max_size\n" : "OK\n";
    }
    return sends_answers() ? answers : "";
  }
};

class SyslogSession : public TextSession {
 public:
  explicit SyslogSession(Peer& peer) : TextSession(peer, Framer::Style::kSyslog) {}

  bool sends_answers() const override { return false; }

 private:
  std::string fill(Batch& batch, const std::vector<Framer::Message>& messages) override {
    // A reload may change the options under an open connection.
    options_.keep_header = peer_.options()["keep_header"].flag();
    if (const std::string& zone = peer_.options()["zone"].text(); zone != zone_name_) {
      options_.zone = Zone(zone);
      zone_name_ = zone;
    }
    const int64_t received = epoch_millis();
    for (const Framer::Message& message : messages) {
      const auto event = read_syslog_message(batch.arena.copy(message.text), options_, received, batch.arena);
      if (event) batch.events.push_back(*event);
    }
    return "";
  }

  SyslogOptions options_;
  std::string zone_name_;
};

}  // namespace

std::unique_ptr<Session> open_netcat_session(Peer& peer) { return std::make_unique<NetcatSession>(peer); }
std::unique_ptr<Session> open_syslog_session(Peer& peer) { return std::make_unique<SyslogSession>(peer); }

}  // namespace rollway

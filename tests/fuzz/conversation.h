#pragma once

#include <string>
#include <string_view>

#include "node/net/client/client_protocol.h"
#include "node/net/server/server_protocol.h"
#include "shared/base/error.h"

// Drives either half of a network protocol without a socket.
namespace rollway {

class FuzzedClient : private net::ConnectionHandle {
 public:
  // Sends `stream` in small pieces, and returns the answers. `options` are the source's, normalised.
  static std::string converse(const net::ServerProtocolFactory& open, std::string_view options,
                              std::string_view stream) {
    FuzzedClient client(options);
    const std::unique_ptr<net::ServerProtocol> session = open(client);
    std::string held;
    for (size_t at = 0; at < stream.size() && client.is_open_; at += kPiece) {
      std::string_view input = held += stream.substr(at, kPiece);
      // A connection yields between steps, so compressed input may rightly take any number of them.
      while (client.is_open_ && session->consume(input) && ++client.steps_ < kMaxSteps) continue;
      if (client.steps_ >= kMaxSteps) throw Error("the input expands too far to follow");
      held = std::string(input);
    }
    if (client.is_open_) session->finish(held);
    return client.answers_;
  }

 private:
  static constexpr size_t kPiece = 61;
  static constexpr size_t kMaxSteps = 200;

  explicit FuzzedClient(std::string_view options) : options_(Json::parse(options)) {}

  void emit(std::unique_ptr<Batch> batch, std::string answer) override {
    answers_ += answer;
    if (!batch) return;
    for (const Event& event : batch->events) {
      ROLLWAY_CHECK(event.fields.is_object() && event.fields.to_json().is_object());
      ROLLWAY_CHECK(std::string(event.body).size() == event.body.size());
    }
  }
  void send(std::string bytes) override { answers_ += bytes; }
  void close_after_responses() override { is_open_ = false; }
  void drop(std::string_view /*reason*/, uint64_t /*events*/) override {}
  const Json& options() const override { return options_; }

  Json options_;
  std::string answers_;
  size_t steps_ = 0;
  bool is_open_ = true;
};

inline Batch sample_batch() {
  Batch batch;
  batch.events = {{"one", Value::of_json(Json::parse(R"({"a": {"b": [1, null]}, "c": "d"})"), batch.arena)},
                  {"two"}};
  return batch;
}

// All that a sink sends for the sample batch.
inline std::string sample_stream(net::ClientProtocol& client) {
  const std::string handshake = client.handshake();
  return handshake + client.encode(sample_batch());
}

// Gives `answers` to a speaker that sends the sample batch once it is welcome.
inline void fuzz_answers(net::ClientProtocol& client, std::string_view answers) {
  client.handshake();
  const Batch batch = sample_batch();
  size_t outstanding = 0;
  for (bool has_sent = false;;) {
    if (client.handshake_done() && !std::exchange(has_sent, true)) {
      client.encode(batch);
      outstanding = batch.events.size();
    }
    const std::optional<size_t> events = client.read_response(answers);
    if (!events) return;
    ROLLWAY_CHECK(*events <= outstanding);
    outstanding -= *events;
  }
}

// For a protocol with both halves. The input's first byte says which hears the rest, and with what
// compression.
struct FuzzedProtocol {
  std::vector<std::string> seeds() const {
    std::vector<std::string> seeds;
    for (const char mode : {'\0', '\1'}) {
      const std::string stream = sample_stream(*client(mode));
      seeds.push_back(mode + stream);
      seeds.push_back(static_cast<char>(mode | 2) + FuzzedClient::converse(make_server, kLimits, stream));
    }
    return seeds;
  }

  void fuzz(std::string_view input) const {
    if (input.empty()) return;
    if ((input[0] & 2) != 0) return fuzz_answers(*client(input[0]), input.substr(1));
    FuzzedClient::converse(make_server, kLimits, input.substr(1));
  }

  std::unique_ptr<net::ClientProtocol> client(char mode) const {
    return make_client(Json::object(
        {{"compression", (mode & 1) != 0 ? "deflate" : "none"}, {"batch_size", 100}, {"codec", "raw"}}));
  }

  static constexpr std::string_view kLimits = R"({"max_size": 65536, "idle_timeout": 60000})";
  net::ServerProtocolFactory make_server;
  net::ClientProtocolFactory make_client;
};

}  // namespace rollway

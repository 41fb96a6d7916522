#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "node/net/http/request_reader.h"
#include "node/net/server/server_protocol.h"
#include "shared/catalog/common/posts.h"

namespace rollway::sources {

constexpr size_t kMaxPostedEvents = 200'000;

// The server's half for a source whose clients post events over HTTP/1. It checks the token and the size, and
// answers 200 once a request's events are safe. A request is taken whole or not at all.
class PostProtocol : public net::ServerProtocol {
 public:
  // `methods` is the value of the Allow header, and a literal.
  PostProtocol(net::ConnectionHandle& connection, const catalog::PostOptions& options,
               std::string_view methods)
      : ServerProtocol(connection), methods_(methods), timeout_(options.timeout) {}

  bool consume(std::string_view& input) override;
  size_t footprint() const override { return reader_ ? reader_->footprint() : 0; }
  Millis max_wait() const override { return timeout_; }
  std::string timeout_response() const override;
  std::string close_message(std::string_view reason) const override;

 protected:
  struct Content {
    std::string_view type;
    std::string body;
  };

  virtual const catalog::PostOptions& post_options() const = 0;
  // Sees each head first, even that of a request without the token.
  virtual void note_head(const net::HttpRequest& /*request*/) {}
  // Throws HttpError if the head shows that the source cannot take the request.
  virtual void check_head(const net::HttpRequest& request) const = 0;
  // `limit` bounds the decompressed body. Throws HttpError, or Error for status 400. After 413 it may be
  // called again with a higher limit.
  virtual std::unique_ptr<Batch> read_events(net::HttpRequest request, size_t limit) const = 0;
  // What a response with this status holds. `why` is empty for 200.
  virtual Content content(int status, std::string_view why) const = 0;

 private:
  size_t limit() const { return post_options().max_size; }
  std::string response(int status, std::string_view why, bool keeps_alive = false) const;
  void admit(const net::HttpRequest& request);
  void serve();
  std::unique_ptr<Batch> read_within_memory(net::HttpRequest& request);

  const std::string_view methods_;
  Millis timeout_;  // a copy, because the source may stop before the connection closes
  std::optional<net::HttpRequestReader> reader_;  // during a request
  bool needs_memory_ = false;                     // the request is whole, and may expand to a large one
};

// Adds an event to the batch of one request. Throws HttpError past kMaxPostedEvents.
void add_posted_event(Batch& batch, const Event& event);

}  // namespace rollway::sources

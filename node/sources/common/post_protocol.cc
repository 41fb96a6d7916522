#include "node/sources/common/post_protocol.h"

#include "node/net/http/request_body.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"

namespace rollway::sources {
namespace {

using Progress = net::HttpRequestReader::Progress;

// A compressed body that expands to more than this waits for its turn, so that few do so at once.
constexpr size_t kSmallBodySize = 512 * kKiB;

bool has_token(const net::HttpRequest& request, std::string_view token) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.header("authorization");
  // Digests are compared, so that the time taken does not reveal how much of a guess is right.
  return lower(given).starts_with(kScheme) &&
         sha256(trim(given.substr(kScheme.size()))) == sha256(trim(token));
}

}  // namespace

bool PostProtocol::consume(std::string_view& input) {
  timeout_ = post_options().timeout;
  if (!reader_) reader_.emplace();
  try {
    const Progress progress = needs_memory_ ? Progress::kIsWhole : reader_->read(input);
    if (reader_->request().body.size() > limit()) throw net::body_too_large(limit());
    if (progress == Progress::kHasHead) {
      admit(reader_->request());
      return true;
    }
    if (progress == Progress::kIsWhole) serve();
  } catch (const net::HttpError& error) {
    // The start of the next request is unknown, or behind a body that is not worth reading.
    connection_.emit(nullptr, response(error.status, error.what()));
    connection_.close_after_responses();
  }
  return needs_memory_ || !input.empty();
}

std::string PostProtocol::timeout_response() const {
  return response(
      503, fmt::format("the events were not safe within {}; send them again", format_duration(timeout_)));
}

std::string PostProtocol::close_message(std::string_view reason) const {
  return reader_ ? response(503, reason) : "";
}

std::string PostProtocol::response(int status, std::string_view why, bool keeps_alive) const {
  std::string headers;
  if (status == 401) headers = "WWW-Authenticate: Bearer\r\n";
  if (status == 405) headers = fmt::format("Allow: {}\r\n", methods_);
  if (status == 503) headers = "Retry-After: 1\r\n";
  const auto [type, body] = content(status, why);
  return net::http_response(status, body, keeps_alive, headers, type);
}

void PostProtocol::admit(const net::HttpRequest& request) {
  note_head(request);
  if (const std::optional<std::string>& token = post_options().token; token && !has_token(request, *token))
    throw net::HttpError(401, "the token is missing or wrong; send Authorization: Bearer TOKEN");
  check_head(request);
  if (request.declared_size > limit()) throw net::body_too_large(limit());
  if (lower(request.header("expect")) == "100-continue")
    connection_.emit(nullptr, "HTTP/1.1 100 Continue\r\n\r\n");
}

void PostProtocol::serve() {
  const bool keeps_alive = reader_->request().keeps_alive;
  try {
    std::unique_ptr<Batch> batch = read_within_memory(reader_->request());
    if (!batch) return;
    connection_.emit(std::move(batch), response(200, "", keeps_alive));
  } catch (const net::HttpError& error) {
    connection_.emit(nullptr, response(error.status, error.what(), keeps_alive));
  } catch (const Error& error) {
    connection_.emit(nullptr, response(400, error.what(), keeps_alive));
  }
  reader_.reset();
  if (!keeps_alive) connection_.close_after_responses();
}

// Null if the request must wait for memory.
std::unique_ptr<Batch> PostProtocol::read_within_memory(net::HttpRequest& request) {
  const bool may_be_compressed =
      request.headers.contains("content-encoding") || request.headers.contains("transfer-encoding");
  if (!needs_memory_ && may_be_compressed && limit() > kSmallBodySize) {
    try {
      if (request.body.size() <= kSmallBodySize) return read_events(request, kSmallBodySize);
    } catch (const net::HttpError& error) {
      if (error.status != 413) throw;
    }
    needs_memory_ = true;
  }
  if (needs_memory_ && !connection_.reserve(limit())) return nullptr;
  needs_memory_ = false;
  return read_events(std::move(request), limit());
}

void add_posted_event(Batch& batch, const Event& event) {
  if (batch.events.size() == kMaxPostedEvents)
    throw net::HttpError(413, "a request may hold {} events; send fewer at a time", kMaxPostedEvents);
  batch.events.push_back(event);
}

}  // namespace rollway::sources

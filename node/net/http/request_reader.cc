#include "node/net/http/request_reader.h"

#include <http_parser.h>

#include "shared/base/text.h"

namespace rollway::net {
namespace {

constexpr size_t kMaxHeaders = 256;

}  // namespace

struct HttpRequestReader::State {
  static State& of(http_parser* parser) { return *static_cast<State*>(parser->data); }

  static int on_url(http_parser* parser, const char* bytes, size_t size) {
    of(parser).request.target.append(bytes, size);
    return 0;
  }

  // Names and values come in pieces.
  static int on_name(http_parser* parser, const char* bytes, size_t size) {
    State& state = of(parser);
    if (state.has_value) state.end_header();
    state.name.append(bytes, size);
    return state.request.headers.size() > kMaxHeaders ? 1 : 0;
  }

  static int on_value(http_parser* parser, const char* bytes, size_t size) {
    of(parser).value.append(bytes, size);
    of(parser).has_value = true;
    return 0;
  }

  static int on_head(http_parser* parser) {
    State& state = of(parser);
    if (state.has_value) state.end_header();
    state.request.method = http_method_str(static_cast<http_method>(parser->method));
    state.request.keeps_alive = http_should_keep_alive(parser) != 0;
    if ((parser->flags & F_CONTENTLENGTH) != 0) state.request.declared_size = parser->content_length;
    return state.pause(Progress::kHasHead);
  }

  static int on_body(http_parser* parser, const char* bytes, size_t size) {
    of(parser).request.body.append(bytes, size);
    return 0;
  }

  static int on_end(http_parser* parser) { return of(parser).pause(Progress::kIsWhole); }

  void end_header() {
    head_size += name.size() + value.size();
    std::string& joined = request.headers[lower(name)];
    joined.append(joined.empty() ? "" : ", ").append(trim(value));
    name.clear();
    value.clear();
    has_value = false;
  }

  int pause(Progress reached) {
    progress = reached;
    http_parser_pause(&parser, 1);
    return 0;
  }

  http_parser parser{};
  HttpRequest request;
  Progress progress = Progress::kNeedsMore;
  std::string name;
  std::string value;
  bool has_value = false;
  size_t head_size = 0;
};

std::string_view HttpRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

HttpRequestReader::HttpRequestReader() : state_(std::make_unique<State>()) {
  http_parser_init(&state_->parser, HTTP_REQUEST);
  state_->parser.data = state_.get();
}

HttpRequestReader::~HttpRequestReader() = default;

HttpRequestReader::Progress HttpRequestReader::read(std::string_view& input) {
  static constexpr http_parser_settings kSettings{.on_url = State::on_url,
                                                  .on_header_field = State::on_name,
                                                  .on_header_value = State::on_value,
                                                  .on_headers_complete = State::on_head,
                                                  .on_body = State::on_body,
                                                  .on_message_complete = State::on_end};
  // To the parser, no bytes mean the end of the stream.
  if (input.empty()) return Progress::kNeedsMore;
  http_parser* parser = &state_->parser;
  input.remove_prefix(http_parser_execute(parser, &kSettings, input.data(), input.size()));
  const http_errno code = HTTP_PARSER_ERRNO(parser);
  if (code == HPE_HEADER_OVERFLOW || code == HPE_CB_header_field)
    throw HttpError(431, "the head is too large");
  if (code != HPE_OK && code != HPE_PAUSED) {
    throw HttpError(400, fmt::format("the request is not HTTP: {}", http_errno_description(code)));
  }
  http_parser_pause(parser, 0);
  return std::exchange(state_->progress, Progress::kNeedsMore);
}

HttpRequest& HttpRequestReader::request() { return state_->request; }

size_t HttpRequestReader::footprint() const {
  const State& state = *state_;
  return sizeof(State) + state.head_size + state.name.size() + state.value.size() +
         state.request.target.size() + state.request.body.size();
}

std::string http_response(int status, std::string_view body, bool keeps_alive, std::string_view headers,
                          std::string_view content_type) {
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}\r\n{}",
                     status, http_status_str(static_cast<http_status>(status)), content_type, body.size(),
                     keeps_alive ? "keep-alive" : "close", headers, body);
}

}  // namespace rollway::net

#include "node/net/http/response_reader.h"

#include <llhttp.h>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::net {
namespace {

constexpr size_t kMaxResponseSize = 32 * kMiB;
constexpr size_t kMaxHeaders = 256;

}  // namespace

// The response is a base, so that one callback can append to any of its parts.
struct HttpResponseReader::State : HttpResponse {
  static State& of(llhttp_t* parser) { return *static_cast<State*>(parser->data); }

  template <auto kPart>
  static int append(llhttp_t* parser, const char* bytes, size_t size) {
    (of(parser).*kPart).append(bytes, size);
    return HPE_OK;
  }

  static int end_header(llhttp_t* parser) {
    State& state = of(parser);
    if (state.headers.size() < kMaxHeaders) state.headers[lower(state.name)] = trim(state.value);
    state.name.clear();
    state.value.clear();
    return HPE_OK;
  }

  static int end_head(llhttp_t* parser) {
    constexpr int kNoBody = 1;
    of(parser).status = parser->status_code;
    // llhttp 8 would wait for the body of these.
    const bool has_none =
        parser->status_code < 200 || parser->status_code == 204 || parser->status_code == 304;
    return of(parser).expects_body && !has_none ? HPE_OK : kNoBody;
  }

  static int end_message(llhttp_t* parser) {
    State& state = of(parser);
    if (state.status < 200) {
      state.headers.clear();
      return HPE_OK;
    }
    state.is_whole = true;
    state.keeps_alive = llhttp_should_keep_alive(parser) != 0;
    return HPE_PAUSED;
  }

  llhttp_t parser{};
  std::string name;
  std::string value;
  size_t size = 0;
  bool expects_body = true;
  bool is_whole = false;
  bool keeps_alive = false;
};

HttpResponseReader::HttpResponseReader(bool expects_body) : state_(std::make_unique<State>()) {
  static constexpr llhttp_settings_t kSettings{.on_header_field = State::append<&State::name>,
                                               .on_header_value = State::append<&State::value>,
                                               .on_headers_complete = State::end_head,
                                               .on_body = State::append<&State::body>,
                                               .on_message_complete = State::end_message,
                                               .on_header_value_complete = State::end_header};
  llhttp_init(&state_->parser, HTTP_RESPONSE, &kSettings);
  state_->parser.data = state_.get();
  state_->expects_body = expects_body;
}

HttpResponseReader::~HttpResponseReader() = default;

bool HttpResponseReader::read(std::string_view& input) {
  constexpr char kTlsAlert = 0x15;
  if (!has_started() && input.starts_with(kTlsAlert)) throw Error("the server expects TLS; write https://");
  const llhttp_errno code = llhttp_execute(&state_->parser, input.data(), input.size());
  if (code != HPE_OK && !state_->is_whole)
    throw Error("the answer is not HTTP ({}); check the port", llhttp_get_error_reason(&state_->parser));
  const size_t size = code == HPE_OK ? input.size() : llhttp_get_error_pos(&state_->parser) - input.data();
  input.remove_prefix(size);
  state_->size += size;
  if (state_->size > kMaxResponseSize)
    throw Error("the response is larger than {}", format_size(kMaxResponseSize));
  return state_->is_whole;
}

bool HttpResponseReader::finish() {
  llhttp_finish(&state_->parser);
  state_->keeps_alive = false;
  return state_->is_whole;
}

bool HttpResponseReader::has_started() const { return state_->size > 0; }
bool HttpResponseReader::keeps_alive() const { return state_->keeps_alive; }
HttpResponse& HttpResponseReader::response() { return *state_; }

}  // namespace rollway::net

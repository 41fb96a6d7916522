#include "node/net/http/request_reader.h"

#include <llhttp.h>

#include <algorithm>
#include <array>

#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::net {
namespace {

// llhttp has no limits of its own. The size also applies to the chunk framing and trailers in a body.
constexpr size_t kMaxHeadSize = 80 * kKiB;
constexpr size_t kMaxHeaders = 256;

// The code and its phrase, which is optional in HTTP. llhttp has only names such as "BAD_REQUEST".
std::string status_text(int status) {
  constexpr auto kLines = std::to_array<std::string_view>(
      {"200 OK", "400 Bad Request", "401 Unauthorized", "403 Forbidden", "404 Not Found",
       "405 Method Not Allowed", "411 Length Required", "413 Payload Too Large", "415 Unsupported Media Type",
       "429 Too Many Requests", "431 Request Header Fields Too Large", "501 Not Implemented",
       "503 Service Unavailable"});
  const std::string code = fmt::format("{} ", status);
  const auto known = std::ranges::find_if(kLines, [&](auto line) { return line.starts_with(code); });
  return known != kLines.end() ? std::string(*known) : code;
}

HttpError malformed(std::string_view reason) { return {400, "the request is not valid HTTP: {}", reason}; }

}  // namespace

// The request is a base, so that one callback can append to any of its parts.
struct HttpRequestReader::State : HttpRequest {
  template <auto kPart>
  static int append(llhttp_t* parser, const char* bytes, size_t size) {
    (static_cast<State*>(parser->data)->*kPart).append(bytes, size);
    return HPE_OK;
  }

  // Trailers are ignored, so that they cannot change a head that was already checked.
  static int end_header(llhttp_t* parser) {
    State& state = *static_cast<State*>(parser->data);
    if (!state.has_head) {
      std::string& joined = state.headers[lower(state.name)];
      joined.append(joined.empty() ? "" : ", ").append(trim(state.value));
    }
    state.name.clear();
    state.value.clear();
    return HPE_OK;
  }

  // Takes from the front of `input`, and returns whether it reached the end of the head or of the request.
  bool parse(std::string_view& input) {
    const llhttp_errno code = llhttp_execute(&parser, input.data(), input.size());
    if (code != HPE_OK && code != HPE_PAUSED) throw malformed(llhttp_get_error_reason(&parser));
    const size_t size = code == HPE_OK ? input.size() : llhttp_get_error_pos(&parser) - input.data();
    for (const char c : input.substr(0, size).substr(size - std::min<size_t>(size, 2))) last = {last[1], c};
    input.remove_prefix(size);
    llhttp_resume(&parser);
    return code == HPE_PAUSED;
  }

  // Reads up to one line. Strict llhttp rejects two harmless habits of simple clients, so they are repaired:
  // lines that end in LF alone, and unescaped UTF-8 in the target.
  bool read_head_line(std::string_view& input) {
    std::string line;
    for (; !input.empty() && !line.ends_with('\n'); input.remove_prefix(1), ++head_size) {
      const char c = input.front();
      if (c == '\n' && (line.empty() ? last[1] : line.back()) != '\r') line += '\r';
      if ((c & 0x80) != 0 && parser.http_major == 0) {
        line += fmt::format("%{:02X}", static_cast<uint8_t>(c));
      } else {
        line += c;
      }
    }
    if (head_size > kMaxHeadSize || headers.size() > kMaxHeaders)
      throw HttpError(431, "the head is too large");
    std::string_view rest = line;
    return parse(rest);
  }

  void end_head() {
    // llhttp 8 overlooks an empty name, and an empty Transfer-Encoding.
    if (headers.contains("")) throw malformed("a header has no name");
    if (headers.contains("content-length") && headers.contains("transfer-encoding"))
      throw malformed("it has both Content-Length and Transfer-Encoding");
    has_head = true;
    method = llhttp_method_name(static_cast<llhttp_method>(parser.method));
    keeps_alive = llhttp_should_keep_alive(&parser) != 0;
    declared_size = parser.content_length;
  }

  bool read_body(std::string_view& input) {
    const size_t input_before = input.size();
    const size_t body_before = body.size();
    const bool is_whole = parse(input);
    framing_size = body.size() > body_before ? 0 : framing_size + input_before - input.size();
    if (framing_size > kMaxHeadSize) throw HttpError(431, "a chunk's extensions or trailers are too large");
    if (is_whole && headers.contains("transfer-encoding") && last[0] != '\r')
      throw malformed("the chunked body does not end in CRLF");
    return is_whole;
  }

  llhttp_t parser{};
  std::string name;
  std::string value;
  bool has_head = false;
  size_t head_size = 0;
  size_t framing_size = 0;     // read since the body last grew
  std::array<char, 2> last{};  // the last bytes that were parsed
};

std::string_view HttpRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

HttpRequestReader::HttpRequestReader() : state_(std::make_unique<State>()) {
  static constexpr llhttp_cb kPause = [](llhttp_t* /*parser*/) -> int { return HPE_PAUSED; };
  static constexpr llhttp_settings_t kSettings{.on_url = State::append<&State::target>,
                                               .on_header_field = State::append<&State::name>,
                                               .on_header_value = State::append<&State::value>,
                                               .on_headers_complete = kPause,
                                               .on_body = State::append<&State::body>,
                                               .on_message_complete = kPause,
                                               .on_header_value_complete = State::end_header};
  llhttp_init(&state_->parser, HTTP_REQUEST, &kSettings);
  state_->parser.data = state_.get();
}

HttpRequestReader::~HttpRequestReader() = default;

HttpRequestReader::Progress HttpRequestReader::read(std::string_view& input) {
  if (state_->has_head) return state_->read_body(input) ? Progress::kIsWhole : Progress::kNeedsMore;
  while (!input.empty()) {
    if (!state_->read_head_line(input)) continue;
    state_->end_head();
    return Progress::kHasHead;
  }
  return Progress::kNeedsMore;
}

HttpRequest& HttpRequestReader::request() { return *state_; }

size_t HttpRequestReader::footprint() const {
  return sizeof(State) + state_->head_size + state_->framing_size + state_->body.size();
}

std::string http_response(int status, std::string_view body, bool keeps_alive, std::string_view headers,
                          std::string_view content_type) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}\r\n{}",
                     status_text(status), content_type, body.size(), keeps_alive ? "keep-alive" : "close",
                     headers, body);
}

}  // namespace rollway::net

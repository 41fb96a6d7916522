#include "node/net/http/client.h"

#include <algorithm>

#include "node/net/http/connection_pool.h"
#include "node/net/http/response_reader.h"
#include "node/net/transport/connector.h"
#include "node/net/transport/load_tls.h"
#include "node/runtime/shared_by_key.h"
#include "shared/base/file_bytes.h"
#include "shared/base/release.h"
#include "shared/base/text.h"

namespace rollway::net {
namespace {

constexpr Millis kConnectTimeout = 10s;
// How much of a body is given to the stream at a time, and how much of a response is read.
constexpr size_t kWriteSize = 256 * kKiB;
constexpr size_t kReadSize = 64 * kKiB;
// Blotting out a shorter value would garble unrelated text.
constexpr size_t kMinSecretSize = 4;

// Loaded when an https URL first needs it.
struct SystemTrust : Resource {
  explicit SystemTrust(Node& /*node*/) {}
  const std::shared_ptr<const TlsContext> context = TlsContext::load({}, TlsContext::Role::kClient, nullptr);
};

std::string proxy_login_header(const Url& proxy) {
  return proxy.login ? fmt::format("Proxy-Authorization: {}\r\n", basic_login(*proxy.login)) : "";
}

// `proxy` is the one that is to read and forward the request, if any.
std::string request_head(const HttpCall& call, const Url* proxy) {
  std::string head = fmt::format("{} {}{} HTTP/1.1\r\n", call.method,
                                 proxy != nullptr ? call.url.origin() : "", call.url.target());
  if (call.find_header("host") == nullptr) head += fmt::format("Host: {}\r\n", call.url.authority());
  if (call.find_header("user-agent") == nullptr) head += fmt::format("User-Agent: rollway/{}\r\n", release());
  for (auto [name, value] : call.headers) {
    // No value, wherever it came from, can end its line.
    std::ranges::replace_if(value, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    head += fmt::format("{}: {}\r\n", name, value);
  }
  if (call.body.size > 0 || call.method == "POST" || call.method == "PUT")
    head += fmt::format("Content-Length: {}\r\n", call.body.size);
  return head + (proxy != nullptr ? proxy_login_header(*proxy) : "") + "\r\n";
}

// This is how nginx and Go's servers answer plain HTTP on a port for TLS. A caller would blame its events for
// the 400.
bool asks_for_tls(const HttpResponse& response) {
  return response.status == 400 && response.body.size() < kKiB &&
         (response.body.find("request was sent to HTTPS port") != std::string::npos ||
          response.body.starts_with("Client sent an HTTP request to an HTTPS server"));
}

// One request and its response: sign, connect, open a tunnel, write and read.
class Exchange {
 public:
  Exchange(Node& node, std::shared_ptr<const HttpClient::Settings> settings,
           std::shared_ptr<ConnectionPool> pool, HttpCall call, HttpClient::Done done)
      : node_(node),
        settings_(std::move(settings)),
        pool_(std::move(pool)),
        call_(std::move(call)),
        done_(std::move(done)),
        timer_(node.loop) {
    node.loop.post(lifetime_.guard([this] { sign(); }));
  }

  // A reset keeps the server from acting on a request that was given up, if it has not read all of it yet.
  ~Exchange() {
    if (stream_) stream_->abandon();
  }

 private:
  enum class Phase { kConnecting, kTunnelling, kRequesting };

  void sign() {
    if (!settings_->signer) return start();
    settings_->signer->sign(call_,
                            lifetime_.guard([this](HttpCall call, const std::optional<Error>& failure) {
                              if (failure) return finish({}, failure);
                              call_ = std::move(call);
                              start();
                            }));
  }

  void start() {
    stream_ = pool_->take(call_.url.origin());
    is_reused_ = stream_ != nullptr;
    is_reused_ ? request() : connect();
  }

  std::shared_ptr<const TlsContext> tls() const {
    if (!call_.url.is_https) return nullptr;
    return settings_->tls ? settings_->tls : node_.resource<SystemTrust>().context;
  }

  void connect() {
    begin(Phase::kConnecting);
    const std::optional<Url>& proxy = settings_->proxy;
    connector_.emplace(node_, Peer{proxy.value_or(call_.url).address}, proxy ? nullptr : tls(),
                       [this](std::unique_ptr<Stream> stream, const std::optional<Error>& failure) {
                         if (failure) return fail(failure->what());
                         stream_ = std::move(stream);
                         settings_->proxy&& call_.url.is_https ? open_tunnel() : request();
                       });
  }

  void open_tunnel() {
    begin(Phase::kTunnelling);
    reader_.emplace(false);
    stream_->write(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", call_.url.address.text(),
                               proxy_login_header(*settings_->proxy)));
    stream_->when_readable([this] { receive(); });
  }

  void secure_tunnel() {
    if (const int status = reader_->response().status; !reader_->response().is_success())
      return fail(fmt::format("the proxy answers {}{}", status, status == 407 ? "; check its login" : ""));
    stream_->secure(
        tls(), call_.url.address.host, WorkQueue(node_.cpu),
        [this](const std::optional<Error>& failure) { failure ? fail(failure->what()) : request(); });
  }

  void request() {
    begin(Phase::kRequesting);
    reader_.emplace(call_.method != "HEAD");
    written_ = 0;
    if (call_.url.is_https) stream_->write_on(WorkQueue(node_.cpu));
    stream_->on_drained([this] { write_body(); });
    stream_->when_readable([this] { receive(); });
    stream_->write(
        request_head(call_, settings_->proxy && !call_.url.is_https ? &*settings_->proxy : nullptr));
    write_body();
  }

  void write_body() {
    progressed_at_ = now();
    while (written_ < call_.body.size && stream_->backlog() == 0 && !stream_->is_broken() &&
           !file_read_.is_pending()) {
      const size_t size = std::min(kWriteSize, call_.body.size - written_);
      if (!call_.body.bytes) return read_from_file(size);
      stream_->write(call_.body.bytes->substr(written_, size));
      written_ += size;
    }
  }

  void read_from_file(size_t size) {
    const auto piece = std::make_shared<std::string>();
    file_read_.start(
        WorkQueue(node_.io),
        [piece, file = call_.body.file, offset = written_, size] {
          *piece = read_at(*file, offset, size, "the request's body");
          if (piece->size() < size) throw Error("the file of the request's body ends too early");
        },
        [this, piece](const std::optional<Error>& failure) {
          if (failure) return fail(failure->what());
          written_ += piece->size();
          stream_->write(std::move(*piece));
          write_body();
        });
  }

  // A server may answer, and close, before it has read the whole body.
  void receive() {
    std::string input;
    std::string_view rest;
    bool is_whole = false;
    try {
      stream_->read(input, kReadSize);
      rest = input;
      is_whole = reader_->read(rest) || (stream_->is_at_end() && reader_->finish());
      if (!is_whole && stream_->is_at_end())
        throw Error("the server closed the connection without a whole answer");
    } catch (const Error& error) {
      if (!std::exchange(is_reused_, false) || reader_->has_started()) return fail(error.what());
      file_read_.cancel();
      stream_.reset();
      return connect();
    }
    if (!input.empty()) progressed_at_ = now();
    if (!is_whole) return stream_->when_readable([this] { receive(); });
    if (phase_ == Phase::kTunnelling) return secure_tunnel();
    if (reader_->keeps_alive() && rest.empty() && written_ == call_.body.size && stream_->backlog() == 0 &&
        !stream_->is_broken()) {
      pool_->put(call_.url.origin(), std::move(stream_));
    }
    respond(std::move(reader_->response()));
  }

  void respond(HttpResponse response) {
    if (!call_.url.is_https && asks_for_tls(response)) return fail("the server expects TLS; write https://");
    if (!response.is_success()) response.body = settings_->without_secrets(std::move(response.body));
    if (settings_->signer) settings_->signer->note_response(response);
    finish(std::move(response), std::nullopt);
  }

  void begin(Phase phase) {
    phase_ = phase;
    progressed_at_ = now();
    check_timeout();
  }

  void check_timeout() {
    const Millis limit =
        phase_ == Phase::kRequesting ? settings_->timeout : std::min(settings_->timeout, kConnectTimeout);
    if (since(progressed_at_) >= limit) return fail("no answer for " + format_duration(limit));
    timer_.start(limit - since(progressed_at_), [this] { check_timeout(); });
  }

  void fail(std::string_view reason) {
    const std::string through = settings_->proxy ? " through " + settings_->proxy->origin() : "";
    finish({},
           Error("{} {}{}: {}", phase_ == Phase::kRequesting ? "a request failed at" : "cannot connect to",
                 call_.url.origin(), through, reason));
  }

  void finish(HttpResponse response, const std::optional<Error>& failure) {
    // The failure may belong to what is destroyed here.
    const std::optional<Error> copy = failure;  // NOLINT(performance-unnecessary-copy-initialization)
    timer_.cancel();
    file_read_.cancel();
    connector_.reset();
    if (stream_) stream_->abandon();
    stream_.reset();
    const HttpClient::Done done = std::move(done_);
    done(std::move(response), copy);
  }

  Node& node_;
  const std::shared_ptr<const HttpClient::Settings> settings_;
  const std::shared_ptr<ConnectionPool> pool_;
  HttpCall call_;
  HttpClient::Done done_;
  Phase phase_ = Phase::kConnecting;
  Instant progressed_at_;
  bool is_reused_ = false;
  uint64_t written_ = 0;  // of the body
  std::optional<Connector> connector_;
  std::unique_ptr<Stream> stream_;
  std::optional<HttpResponseReader> reader_;
  CancellableJob file_read_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace

HttpClient::Settings HttpClient::Settings::of(const catalog::HttpClientOptions& options,
                                              const Permissions& permissions) {
  Settings settings{.tls = load_tls(options.tls, TlsContext::Role::kClient, permissions),
                    .timeout = options.timeout};
  if (options.proxy) settings.proxy = Url::parse(*options.proxy);
  if (const std::optional<std::string> login = settings.proxy ? settings.proxy->login : std::nullopt)
    settings.secrets = {basic_login(*login), login->substr(login->find(':') + 1)};
  return settings;
}

std::string HttpClient::Settings::without_secrets(std::string text) const {
  std::vector<std::string> all = signer ? signer->secrets() : std::vector<std::string>();
  all.insert(all.end(), secrets.begin(), secrets.end());
  for (const std::string& secret : all) {
    if (secret.size() >= kMinSecretSize) text = replace_all(text, secret, "***");
  }
  return text;
}

HttpClient::HttpClient(Node& node, Settings settings)
    : node_(node), settings_(std::make_shared<const Settings>(std::move(settings))) {
  const std::optional<Url>& proxy = settings_->proxy;
  const std::string key = fmt::format("{} {} {}", settings_->tls ? settings_->tls->fingerprint() : 0,
                                      proxy ? proxy->origin() : "", proxy ? proxy->login.value_or("") : "");
  pool_ = node.resource<SharedByKey<ConnectionPool>>().get(
      key, [&] { return std::make_shared<ConnectionPool>(node.loop); });
}

Pending HttpClient::send(HttpCall call, Done done) const {
  return std::make_shared<Exchange>(node_, settings_, pool_, std::move(call), std::move(done));
}

}  // namespace rollway::net

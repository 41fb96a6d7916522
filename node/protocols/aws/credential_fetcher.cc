#include "node/protocols/aws/credential_fetcher.h"

#include "node/net/transport/cancellable_job.h"
#include "node/protocols/aws/xml.h"
#include "shared/base/text.h"
#include "shared/text/civil_time.h"

namespace rollway::protocols::aws {
namespace {

// These services are on the machine itself. Elsewhere than at AWS, nothing answers.
constexpr Millis kMetadataTimeout = 2s;
constexpr Millis kStsTimeout = 10s;
constexpr size_t kMaxTokenSize = 64 * kKiB;
constexpr std::string_view kRolesPath = "latest/meta-data/iam/security-credentials/";

Credentials make_credentials(const std::string& id, const std::string& secret, const std::string& token,
                             const std::string& expiration) {
  if (id.empty() || secret.empty()) throw Error("the response holds no keys");
  Credentials credentials{id, secret};
  if (!token.empty()) credentials.session_token = token;
  if (!expiration.empty()) {
    const auto time = text::parse_iso_time(expiration);
    if (!time) throw Error("the response's Expiration is not a time");
    credentials.expires_at = time->epoch_millis();
  }
  return credentials;
}

// A fetch as a chain of steps. An Error that a step throws ends it.
class StepFetcher : public CredentialFetcher {
 public:
  void fetch(Done done) final {
    done_ = std::move(done);
    start();
  }

 protected:
  // A failure reads "cannot get AWS credentials `origin`: REASON`advice`".
  StepFetcher(Node& node, net::HttpClient::Settings settings, std::string origin, std::string advice = "")
      : node_(node),
        files_(node.io),
        client_(node, std::move(settings)),
        origin_(std::move(origin)),
        advice_(std::move(advice)) {}

  // A step returns the credentials, or has started the next one.
  using Step = std::function<std::optional<Credentials>(const std::string& input)>;

  virtual void start() = 0;

  void read_token(const std::string& path, bool is_confined, Step next) {
    const auto token = std::make_shared<std::string>();
    file_read_.start(
        files_,
        [token, path, is_confined, &permissions = node_.permissions] {
          *token = trim(is_confined ? permissions.read(path, kMaxTokenSize) : read_file(path, kMaxTokenSize));
          if (token->empty()) throw Error("{} is empty", path);
        },
        [this, token, next = std::move(next)](const std::optional<Error>& failure) {
          failure ? fail(failure->what()) : run(next, *token);
        });
  }

  // `next` gets the body of a success. `secret` is in the call, and is kept out of messages.
  void request(net::HttpCall call, const std::string& secret, Step next) {
    const std::string server = call.url.origin();
    request_ =
        client_.send(std::move(call), [this, server, secret, next = std::move(next)](
                                          net::HttpResponse response, const std::optional<Error>& failure) {
          if (failure) return fail(failure->what());
          if (response.is_success()) return run(next, response.body);
          if (!secret.empty())
            response.body =
                replace_all(replace_all(response.body, secret, "***"), percent_encode(secret), "***");
          fail(fmt::format("{} answers {}", server, describe_error(response.status, response.body)));
        });
  }

 private:
  void run(const Step& step, const std::string& input) {
    std::optional<Credentials> credentials;
    try {
      credentials = step(input);
    } catch (const Error& error) {
      return fail(error.what());
    }
    if (credentials) std::exchange(done_, nullptr)(*credentials, std::nullopt);
  }

  void fail(std::string_view reason) {
    std::exchange(done_, nullptr)({}, Error("cannot get AWS credentials {}: {}{}", origin_, reason, advice_));
  }

  Node& node_;
  const WorkQueue files_;
  const net::HttpClient client_;
  const std::string origin_;
  const std::string advice_;
  Done done_;
  net::CancellableJob file_read_;
  net::Pending request_;
};

// Unless the topology named STS, nothing that it chooses may see the token: neither a server that its
// `tls.ca` vouches for, nor a proxy outside a tunnel.
net::HttpClient::Settings sts_settings(const WebIdentity& source, const net::HttpClient::Settings& sink) {
  return {.tls = source.is_sts_from_topology ? sink.tls : nullptr,
          .proxy = source.is_sts_from_topology || source.sts.is_https ? sink.proxy : std::nullopt,
          .timeout = kStsTimeout,
          .secrets = sink.secrets};
}

class WebIdentityFetcher : public StepFetcher {
 public:
  WebIdentityFetcher(Node& node, const WebIdentity& source, const net::HttpClient::Settings& sink)
      : StepFetcher(node, sts_settings(source, sink), "for the role " + printable(source.role_arn)),
        source_(source) {}

 private:
  void start() override {
    read_token(source_.token_file, source_.is_file_confined, [this](const std::string& token) {
      const std::string form = fmt::format(
          "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}&"
          "WebIdentityToken={}",
          percent_encode(source_.role_arn), percent_encode(source_.session_name), percent_encode(token));
      request({.method = "POST",
               .url = source_.sts,
               .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
               .body = net::HttpBody::of(form)},
              token, parse_sts_credentials);
      return std::nullopt;
    });
  }

  const WebIdentity source_;
};

class ContainerFetcher : public StepFetcher {
 public:
  ContainerFetcher(Node& node, ContainerRole source)
      : StepFetcher(node, {.timeout = kMetadataTimeout}, "for the container"), source_(std::move(source)) {}

 private:
  void start() override {
    if (!source_.token_file) return ask(source_.token.value_or(""));
    read_token(*source_.token_file, false, [this](const std::string& token) {
      ask(token);
      return std::nullopt;
    });
  }

  void ask(const std::string& token) {
    net::HttpCall call{.url = source_.url};
    if (!token.empty()) call.set_header("Authorization", token);
    request(std::move(call), token, parse_role_credentials);
  }

  const ContainerRole source_;
};

class InstanceFetcher : public StepFetcher {
 public:
  InstanceFetcher(Node& node, const InstanceRole& source)
      : StepFetcher(node, {.timeout = kMetadataTimeout}, "for the instance", "; " + source.advice),
        service_(source.service) {}

 private:
  void start() override {
    request({.method = "PUT",
             .url = service_.below("latest/api/token"),
             .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}}},
            "", [this](const std::string& token) {
              token_ = trim(token);
              ask_for_role();
              return std::nullopt;
            });
  }

  void ask_for_role() {
    get("", [this](const std::string& roles) {
      const std::string_view role = trim(std::string_view(roles).substr(0, roles.find('\n')));
      if (role.empty()) throw Error("it has no role");
      get(percent_encode(role, "+=,@"), parse_role_credentials);
      return std::nullopt;
    });
  }

  void get(std::string_view role, Step next) {
    request({.url = service_.below(std::string(kRolesPath).append(role)),
             .headers = {{"X-aws-ec2-metadata-token", token_}}},
            token_, std::move(next));
  }

  const Url service_;
  std::string token_;
};

}  // namespace

std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const WebIdentity& source,
                                                const net::HttpClient::Settings& sink) {
  return std::make_unique<WebIdentityFetcher>(node, source, sink);
}

std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const ContainerRole& source) {
  return std::make_unique<ContainerFetcher>(node, source);
}

std::unique_ptr<CredentialFetcher> make_fetcher(Node& node, const InstanceRole& source) {
  return std::make_unique<InstanceFetcher>(node, source);
}

Credentials parse_sts_credentials(std::string_view xml) {
  const auto text = [&](std::string_view name) { return xml_text(xml, name).value_or(""); };
  return make_credentials(text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken"),
                          text("Expiration"));
}

Credentials parse_role_credentials(std::string_view json) {
  Json role;
  try {
    role = Json::parse(json);
  } catch (const Error&) {
    throw Error("the response is not JSON");
  }
  if (role.has("Code") && role["Code"].text() != "Success")
    throw Error("the response has the code {}", quote(role["Code"].text()));
  return make_credentials(role["AccessKeyId"].text(), role["SecretAccessKey"].text(), role["Token"].text(),
                          role["Expiration"].text());
}

}  // namespace rollway::protocols::aws

#include "node/protocols/aws/signer.h"

#include <algorithm>
#include <array>

#include "node/protocols/aws/credential_cache.h"
#include "node/protocols/aws/sigv4.h"
#include "node/runtime/shared_by_key.h"

namespace rollway::protocols::aws {
namespace {

class KeySigner : public net::RequestSigner {
 public:
  KeySigner(Credentials keys, SigningScope scope) : keys_(std::move(keys)), scope_(std::move(scope)) {}

  void sign(net::HttpCall call, Done done) override {
    done(sign_v4(std::move(call), keys_, scope_, epoch_millis()), std::nullopt);
  }
  std::vector<std::string> secrets() const override { return secrets_of(keys_); }

 private:
  const Credentials keys_;
  const SigningScope scope_;
};

class RoleSigner : public net::RequestSigner {
 public:
  RoleSigner(std::shared_ptr<CredentialCache> cache, SigningScope scope)
      : cache_(std::move(cache)), scope_(std::move(scope)) {}

  void sign(net::HttpCall call, Done done) override {
    cache_->get([call = std::move(call), done = std::move(done), scope = scope_](
                    const Credentials& credentials, const std::optional<Error>& failure) {
      done(failure ? call : sign_v4(call, credentials, scope, epoch_millis()), failure);
    });
  }
  void note_response(const net::HttpResponse& response) override {
    if (refuses_token(response)) cache_->invalidate();
  }
  std::vector<std::string> secrets() const override { return cache_->secrets(); }

 private:
  const std::shared_ptr<CredentialCache> cache_;
  const SigningScope scope_;
};

// All that the fetched credentials depend on, and all that a topology needs to be allowed to fetch them.
std::string cache_key(const WebIdentity& source, const net::HttpClient::Settings& settings) {
  const std::optional<Url>& proxy = settings.proxy;
  return Json(std::vector<std::string>{
                  "web identity", source.sts.origin() + source.sts.target(), source.role_arn,
                  source.token_file,
                  fmt::format("{} {} {}", source.is_file_confined, source.is_sts_from_topology,
                              settings.tls ? settings.tls->fingerprint() : 0),
                  proxy ? proxy->origin() : "", proxy ? proxy->login.value_or("") : ""})
      .dump();
}

std::shared_ptr<CredentialCache> shared_cache(Node& node, const CredentialSource& source,
                                              const net::HttpClient::Settings& settings) {
  const auto share = [&](const std::string& key, const auto&... arguments) {
    return node.resource<SharedByKey<CredentialCache>>().get(
        key, [&] { return std::make_shared<CredentialCache>(node.loop, make_fetcher(node, arguments...)); });
  };
  if (const auto* identity = std::get_if<WebIdentity>(&source))
    return share(cache_key(*identity, settings), *identity, settings);
  if (const auto* container = std::get_if<ContainerRole>(&source)) return share("container", *container);
  const auto& instance = std::get<InstanceRole>(source);
  return share(instance.service.origin() + instance.service.target(), instance);
}

}  // namespace

std::shared_ptr<net::RequestSigner> make_signer(Node& node, const catalog::AwsOptions& options,
                                                std::string service,
                                                const net::HttpClient::Settings& settings) {
  const Environment environment = Environment::of_process();
  SigningScope scope{choose_region(options, environment), std::move(service)};
  const CredentialSource source = choose_source(options, environment, node.permissions, node.settings.id);
  if (const auto* keys = std::get_if<Credentials>(&source))
    return std::make_shared<KeySigner>(*keys, std::move(scope));
  return std::make_shared<RoleSigner>(shared_cache(node, source, settings), std::move(scope));
}

bool refuses_token(const net::HttpResponse& response) {
  // S3's codes, and the words of the services that answer in JSON.
  constexpr auto kSigns =
      std::to_array<std::string_view>({"ExpiredToken", "InvalidToken", "TokenRefreshRequired",
                                       "InvalidAccessKeyId", "security token included in the request"});
  return response.status >= 400 && response.status <= 403 &&
         std::ranges::any_of(
             kSigns, [&](std::string_view sign) { return response.body.find(sign) != std::string::npos; });
}

}  // namespace rollway::protocols::aws

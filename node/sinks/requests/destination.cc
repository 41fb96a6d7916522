#include "node/sinks/requests/destination.h"

#include <algorithm>
#include <array>

#include "shared/base/text.h"

namespace rollway::sinks::requests {
namespace {

bool may_name_secret(std::string_view name) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"auth", "cookie", "key", "pass", "secret", "sig", "token"});
  return std::ranges::any_of(
      kWords, [text = lower(name)](auto word) { return text.find(word) != std::string::npos; });
}

std::string login_of(const catalog::RequestOptions& options) {
  return net::basic_login(*options.username + ":" + options.password.value_or(""));
}

}  // namespace

Destination::Destination(Node& node, catalog::RequestOptions given, std::vector<Url> all,
                         std::shared_ptr<const RequestFormat> request_format, const net::HttpHeaders& headers)
    : options(std::move(given)),
      urls(std::move(all)),
      format(std::move(request_format)),
      client(net::HttpClient::Settings::of(options.client, node.permissions)) {
  // Without the scheme, such as "Bearer", which a server may leave out when it quotes the value.
  const auto add_secret = [this](const std::string& value) {
    client.secrets.push_back(value.substr(value.rfind(' ') + 1));
  };
  if (options.username) {
    add_secret(login_of(options));
    client.secrets.push_back(options.password.value_or(""));
  }
  for (const auto& [name, value] : headers) {
    if (may_name_secret(name)) add_secret(value);
  }
  for (const Url& url : urls) {
    client.secrets.push_back(url.query);
    for (const std::string& parameter : split(url.query, '&')) {
      const size_t equals = parameter.find('=');
      if (equals == std::string::npos || !may_name_secret(parameter.substr(0, equals))) continue;
      client.secrets.push_back(parameter.substr(equals + 1));
      client.secrets.push_back(percent_decode(parameter.substr(equals + 1)));
    }
  }
}

net::HttpCall Destination::call(const Url& url, std::string_view partition, net::HttpBody body) const {
  net::HttpCall call = format->call(url, partition);
  if (options.username) call.set_header("Authorization", login_of(options));
  if (options.compression != compression::Format::kNone && body.size > 0)
    call.set_header("Content-Encoding", std::string(compression::coding_of(options.compression)));
  call.body = std::move(body);
  return call;
}

}  // namespace rollway::sinks::requests

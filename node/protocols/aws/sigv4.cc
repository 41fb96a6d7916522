#include "node/protocols/aws/sigv4.h"

#include <algorithm>
#include <map>

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/text.h"
#include "shared/crypto/encoding.h"
#include "shared/crypto/secrets.h"

namespace rollway::protocols::aws {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";

// "20130524T000000Z"
std::string basic_time(int64_t epoch_millis) {
  std::string text = format_time(epoch_millis);
  text.erase(text.find('.'));
  std::erase_if(text, [](char c) { return c == '-' || c == ':'; });
  return text + "Z";
}

// S3 takes a path as a key, in which "//" and ".." are text. Other services resolve those, and encode the
// encoded path a second time.
std::string canonical_path(std::string_view path, std::string_view service) {
  if (service == "s3") return percent_encode(percent_decode(path), "/");
  std::vector<std::string> segments;
  for (const std::string& segment : split(path, '/')) {
    if (segment == ".." && !segments.empty()) segments.pop_back();
    if (!segment.empty() && segment != "." && segment != "..") segments.push_back(percent_encode(segment));
  }
  return "/" + join(segments, "/") + (path.ends_with('/') && !segments.empty() ? "/" : "");
}

std::string canonical_query(std::string_view query) {
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const std::string& parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const size_t equals = parameter.find('=');
    const std::string value = equals == std::string::npos ? "" : parameter.substr(equals + 1);
    parameters.emplace_back(percent_encode(percent_decode(parameter.substr(0, equals))),
                            percent_encode(percent_decode(value)));
  }
  std::ranges::sort(parameters);
  std::string text;
  for (const auto& [name, value] : parameters)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

std::string collapse_spaces(std::string_view value) {
  std::string text;
  for (const char c : trim(value)) {
    const bool is_space = c == ' ' || c == '\t';
    if (!is_space || !text.ends_with(' ')) text += is_space ? ' ' : c;
  }
  return text;
}

// Leaves out the headers that a proxy may change.
std::map<std::string, std::string> canonical_headers(const net::HttpCall& call) {
  std::map<std::string, std::string> headers;
  for (const auto& [name, value] : call.headers) {
    const auto [entry, is_new] = headers.try_emplace(lower(name));
    entry->second += (is_new ? "" : ",") + collapse_spaces(value);
  }
  for (const char* name : {"accept-encoding", "authorization", "user-agent", "x-amzn-trace-id"})
    headers.erase(name);
  headers.try_emplace("host", call.url.authority());
  return headers;
}

std::string payload_hash(const net::HttpBody& body) {
  if (body.sha256) return *body.sha256;
  ROLLWAY_CHECK(body.bytes || body.size == 0);
  return sha256(body.bytes ? std::string_view(*body.bytes) : "");
}

}  // namespace

net::HttpCall sign_v4(net::HttpCall call, const Credentials& credentials, const SigningScope& scope,
                      int64_t epoch_millis) {
  const std::string time = basic_time(epoch_millis);
  const std::string payload = payload_hash(call.body);
  // Servers differ on whether a '+' is a space. The canonical form has none.
  call.url.query = canonical_query(call.url.query);
  call.set_header("X-Amz-Date", time);
  call.set_header("X-Amz-Content-Sha256", payload);
  if (credentials.session_token) call.set_header("X-Amz-Security-Token", *credentials.session_token);

  std::string lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : canonical_headers(call)) {
    lines += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string request = join({call.method, canonical_path(call.url.path, scope.service), call.url.query,
                                    lines, join(names, ";"), payload},
                                   "\n");

  const std::vector<std::string> parts{time.substr(0, time.find('T')), scope.region, scope.service,
                                       "aws4_request"};
  std::string key = "AWS4" + credentials.secret_access_key;
  for (const std::string& part : parts) key = crypto::from_hex(crypto::hmac(key, part)).value_or("");
  const std::string signature =
      crypto::hmac(key, fmt::format("{}\n{}\n{}\n{}", kAlgorithm, time, join(parts, "/"), sha256(request)));
  call.set_header("Authorization",
                  fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", kAlgorithm,
                              credentials.access_key_id, join(parts, "/"), join(names, ";"), signature));
  return call;
}

}  // namespace rollway::protocols::aws

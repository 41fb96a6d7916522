#include "shared/catalog/common/http.h"

#include <algorithm>
#include <array>

#include "shared/base/text.h"
#include "shared/base/url.h"

namespace rollway::catalog {

using topology::Type;
using topology::TypeOf;

TypeOf<std::string> url_type() {
  return Type::text().checked([](std::string_view text) { refuse_login(Url::parse(text)); });
}

void refuse_login(const Url& url) {
  if (url.login)
    throw Error("a login in the URL would show in status; take it out, and use the options for it");
}

TypeOf<std::string> header_name_type() {
  return Type::text().checked([](std::string_view name) {
    if (name.empty() || percent_encode(name, "!#$%&'*+^`|") != name)
      throw Error("{} cannot be a header's name; use letters, digits and '-'", quote(name));
    constexpr auto kReserved = std::to_array<std::string_view>(
        {"connection", "content-encoding", "content-length", "expect", "transfer-encoding", "upgrade"});
    if (std::ranges::count(kReserved, lower(name)) > 0)
      throw Error("the sink decides the header {} itself; leave it out", quote(name));
  });
}

TypeOf<std::string> header_value_type() {
  return Type::text().checked([](std::string_view value) {
    if (std::ranges::any_of(value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; }))
      throw Error("a header cannot hold a line end or another control character; take it out");
  });
}

TypeOf<std::string> proxy_type() {
  return Type::text().checked([](std::string_view text) {
    if (Url::parse(text).is_https)
      throw Error("write the proxy as http://HOST:PORT; an https destination is still encrypted through it");
  });
}

TypeOf<compression::Format> compression_type() {
  return Type::choice<compression::Format>({"none", "gzip", "zstd"});
}

void HttpClientOptions::check(std::string_view url, const topology::Findings& findings) const {
  if (!tls) return;
  tls->check_client(findings);
  if (!lower(trim(url)).starts_with("https:"))
    findings.error("tls", "it has no effect on an http:// URL; write https://, or leave it out");
}

void RequestOptions::check(std::string_view url, const topology::Findings& findings) const {
  client.check(url, findings);
  if (username.has_value() != password.has_value())
    findings.error(username ? "username" : "password", R"(a login needs both "username" and "password")");
  if (username && username->find(':') != std::string::npos)
    findings.error("username", "HTTP's basic login cannot have a ':' in the user's name");
}

void RequestOptions::check_one_login(const topology::Entries<std::string>& headers,
                                     const topology::Findings& findings, int other_logins) const {
  const auto in_headers =
      std::ranges::count(headers, "authorization", [](const auto& each) { return lower(each.first); });
  if (in_headers + username.has_value() + other_logins > 1)
    findings.error("",
                   "more than one login is given, and a request can carry only one; leave the others out");
}

}  // namespace rollway::catalog

#pragma once

#include "shared/base/url.h"
#include "shared/catalog/common/network.h"
#include "shared/compression/compressor.h"

namespace rollway::catalog {

// An http or https URL without a login.
topology::TypeOf<std::string> url_type();
// Throws Error if the URL has a login.
void refuse_login(const Url& url);
// The name of a header that a topology may set, and its value.
topology::TypeOf<std::string> header_name_type();
topology::TypeOf<std::string> header_value_type();
topology::TypeOf<std::string> proxy_type();
topology::TypeOf<compression::Format> compression_type();

// What every sink that speaks HTTP takes.
struct HttpClientOptions : topology::Options {
  std::optional<TlsOptions> tls =
      option("tls", Type::object<TlsOptions>("tls"),
             "For an `https` URL, which otherwise trusts the system's authorities. Changed files take effect "
             "without a restart.");
  std::optional<std::string> proxy =
      option("proxy", proxy_type(), "An HTTP proxy, as `http://[USER:PASSWORD@]HOST:PORT`.");
  Millis timeout = option("timeout", Type::duration(100ms), "60s",
                          "A request that makes no progress for this long has failed.");
  Millis max_backoff = option("max_backoff", Type::duration(100ms), "10s",
                              "The longest pause before a retry, unless the server asks for a longer one.");
  int64_t max_concurrency =
      option("max_concurrency", Type::integer(1, 256), 8,
             "The most requests in flight. The sink starts with one, and adds more while "
             "that helps.");

  // `url` is one that the sink sends to.
  void check(std::string_view url, const topology::Findings& findings) const;
};

// What every sink takes whose requests each carry a batch of events.
struct RequestOptions : topology::Options {
  HttpClientOptions client{*this};
  std::optional<std::string> username = option("username", Type::text(), "Logs in with HTTP's basic scheme.");
  std::optional<std::string> password =
      option("password", Type::text(), "Write `${file:PATH}`: it stays out of ZooKeeper, and can rotate.");
  compression::Format compression =
      option("compression", compression_type(), "gzip", "How bodies are compressed.");
  int64_t max_size = option("max_size", Type::size(kKiB, 64 * kMiB), "1MiB",
                            "The most bytes in a request, before compression. A larger event goes alone.");
  int64_t batch_size =
      option("batch_size", Type::integer(1, 1'000'000), 10'000, "The most events in a request.");
  Millis linger = option("linger", Type::duration(), "200ms",
                         "A request that is not full goes no sooner than this after the one before it.");

  void check(std::string_view url, const topology::Findings& findings) const;
  // `other_logins` is how many further ways to log in the sink's own options use.
  void check_one_login(const topology::Entries<std::string>& headers, const topology::Findings& findings,
                       int other_logins = 0) const;
};

}  // namespace rollway::catalog

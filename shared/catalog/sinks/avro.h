#pragma once

#include "shared/catalog/common/codec.h"
#include "shared/catalog/common/network.h"

namespace rollway::catalog::sinks {

struct AvroOptions : topology::Options {
  static constexpr std::string_view kType = "avro";
  static constexpr const char* kHelp =
      "Sends events to Flume's `avro` source, with the fields as headers. See [Protocols](protocols.md).";
  static constexpr bool kCarriesFields = true;

  enum class Compression { kNone, kDeflate };

  std::vector<std::string> hosts =
      required("hosts", Type::list(Type::address()), "Where it sends, as `host:port`.");
  CodecOption codec{*this};
  Compression compression = option("compression", Type::choice<Compression>({"none", "deflate"}), "none",
                                   "Must equal the source's `compression-type`.");
  int64_t batch_size =
      option("batch_size", Type::integer(1, 100'000), 100,
             "The most events in a call. At most the `transactionCapacity` of Flume's channel.");
  ClientOptions client{*this};

  void check(const topology::Findings& findings) const {
    if (client.tls && compression == Compression::kDeflate) {
      findings.warning("compression",
                       "Flume 1.11 cannot read deflate inside TLS; if that is the peer, remove this");
    }
    client.check(hosts, findings);
  }
};

}  // namespace rollway::catalog::sinks

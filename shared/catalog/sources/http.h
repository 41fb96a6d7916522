#pragma once

#include "shared/catalog/common/network.h"
#include "shared/catalog/common/posts.h"

namespace rollway::catalog::sources {

struct HttpOptions : topology::Options {
  static constexpr std::string_view kType = "http";
  static constexpr const char* kHelp =
      "Takes events by POST, and answers 200 once they are safe. See [Protocols](protocols.md).";

  enum class Format { kAuto, kFlume, kJson, kLines };

  ListenerOptions listener{*this, "60s"};
  Format format = option("format", Type::choice<Format>({"auto", "flume", "json", "lines"}), "auto",
                         "How a request's body is read.");
  PostOptions posts{*this};

  void check(const topology::Findings& findings) const {
    posts.check(findings);
    listener.check(findings);
  }
};

}  // namespace rollway::catalog::sources

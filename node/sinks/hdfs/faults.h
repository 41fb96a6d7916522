#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "node/net/http/client_messages.h"
#include "shared/json/json.h"

// What the responses of WebHDFS mean. No I/O.
namespace rollway::sinks::hdfs {

struct Fault {
  enum class Kind {
    kStandby,
    kUnavailable,  // this server cannot serve now, though another NameNode may
    kBusy,
    kNotFound,
    kRefused,  // for this path; others may work
    kTooLarge,
    kUnsupported,  // the operation, a parameter, or a character of the path
    kOther,
  };

  Kind kind = Kind::kOther;
  std::string detail;  // names the server, what it said, and what to do
  std::optional<Millis> retry_after;
};

// For a response that is not the expected success. Most errors have the status 403, and only the name of
// the Java exception in the body tells them apart.
Fault fault_of(const net::HttpResponse& response, std::string_view server);
// For a success whose body is not what WebHDFS sends.
Fault not_webhdfs(const net::HttpResponse& response, std::string_view server);

// Null if the body is not JSON.
Json json_of(const net::HttpResponse& response);

}  // namespace rollway::sinks::hdfs

#include "shared/catalog/common/kafka.h"

#include <algorithm>
#include <array>

#include "shared/base/text.h"

namespace rollway::catalog {
namespace {

// librdkafka can load libraries, run commands, read files and give up on messages, so a topology may set
// only the properties that are known to do none of that.
const std::vector<std::string>& allowed_properties() {
  static const std::vector<std::string> kAllowed{"api.version.request.timeout.ms",
                                                 "batch.num.messages",
                                                 "batch.size",
                                                 "broker.address.family",
                                                 "broker.address.ttl",
                                                 "client.id",
                                                 "client.rack",
                                                 "compression.level",
                                                 "connections.max.idle.ms",
                                                 "fetch.max.bytes",
                                                 "fetch.min.bytes",
                                                 "fetch.wait.max.ms",
                                                 "group.instance.id",
                                                 "heartbeat.interval.ms",
                                                 "isolation.level",
                                                 "linger.ms",
                                                 "max.in.flight",
                                                 "max.in.flight.requests.per.connection",
                                                 "max.partition.fetch.bytes",
                                                 "message.max.bytes",
                                                 "metadata.max.age.ms",
                                                 "partitioner",
                                                 "queue.buffering.backpressure.threshold",
                                                 "queue.buffering.max.ms",
                                                 "queued.max.messages.kbytes",
                                                 "reconnect.backoff.max.ms",
                                                 "reconnect.backoff.ms",
                                                 "request.timeout.ms",
                                                 "retry.backoff.ms",
                                                 "session.timeout.ms",
                                                 "socket.connection.setup.timeout.ms",
                                                 "socket.keepalive.enable",
                                                 "socket.nagle.disable",
                                                 "socket.receive.buffer.bytes",
                                                 "socket.send.buffer.bytes",
                                                 "socket.timeout.ms",
                                                 "ssl.cipher.suites",
                                                 "ssl.curves.list",
                                                 "ssl.key.password",
                                                 "ssl.sigalgs.list",
                                                 "topic.metadata.propagation.max.ms",
                                                 "topic.metadata.refresh.interval.ms"};
  return kAllowed;
}

bool restates_guarantee(const std::string& name, const std::string& value) {
  if (name == "acks" || name == "request.required.acks") return value == "all" || value == "-1";
  return name == "enable.idempotence" && value == "true";
}

std::string why_refused(const std::string& name) {
  struct Reason {
    std::string_view part;
    std::string_view text;
  };
  constexpr std::string_view kGuarantee =
      "Rollway always waits for all replicas, idempotently, and never gives up; remove it";
  constexpr auto kReasons = std::to_array<Reason>({
      {"acks", kGuarantee},
      {"idempotence", kGuarantee},
      {"retries", kGuarantee},
      {"message.timeout", kGuarantee},
      {"delivery.", kGuarantee},
      {"sasl.", R"(use the "sasl" option)"},
      {"ssl.", R"(use the "tls" option)"},
      {"security.", R"(use the "tls" and "sasl" options)"},
      {"compression.", R"(use the "compression" option)"},
      {"auto.commit", "Rollway commits an offset when its event is safe; remove it"},
      {"auto.offset.reset", R"(use the "start" option)"},
      {"auto.create", R"(use the sink's "create_topics" option)"},
      {"group.id", R"(use the "group" option)"},
      {"bootstrap.", R"(use the "brokers" option)"},
      {"max.request.size", R"(librdkafka calls it "message.max.bytes")"},
  });
  for (const Reason& reason : kReasons) {
    if (name.find(reason.part) != std::string::npos) return std::string(reason.text);
  }
  return suggest(name, allowed_properties());
}

}  // namespace

void KafkaClientOptions::check(const topology::Findings& findings) const {
  for (const auto& [name, value] : properties) {
    if (value.is_list() || value.is_object() || value.is_null()) {
      findings.error("properties." + name, "expected text, a number or a flag");
    } else if (std::ranges::count(allowed_properties(), name) == 0 &&
               !restates_guarantee(name, value.text())) {
      findings.error("properties." + name, "a topology may not set this property; " + why_refused(name));
    }
  }
  if (tls) tls->check_client(findings);
}

bool is_topic_name(std::string_view text) {
  constexpr std::string_view kLegal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !text.empty() && text.size() <= 249 && text != "." && text != ".." &&
         text.find_first_not_of(kLegal) == std::string_view::npos;
}

}  // namespace rollway::catalog

#include "shared/base/address.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/catalog/builtin.h"
#include "shared/text/zone.h"

namespace rollway::catalog {
namespace {

std::vector<topology::Option> joined(std::vector<topology::Option> first,
                                     const std::vector<topology::Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

topology::Option max_size_option(const char* fallback, std::string help) {
  return {"max_size", topology::type::size(kKiB, kGiB), fallback, std::move(help)};
}

// What every listening source takes, around its own options.
std::vector<topology::Option> listener_options(const char* idle_timeout,
                                               const std::vector<topology::Option>& own) {
  return joined(joined({topology::required(
                           "listen", topology::type::address(),
                           "Where it listens, such as `0.0.0.0:7400`. With port 0, status shows the port.")},
                       own),
                {
                    tls_option(),
                    {"peer_field", topology::type::new_field(), "A field to hold the client's IP address."},
                    {"max_connections", topology::type::integer(1, 1'000'000), 4096,
                     "Further clients are turned away."},
                    {"idle_timeout", topology::type::duration(1s), idle_timeout,
                     "A client that is owed nothing and sends nothing for this long is disconnected."},
                    {"buffer", topology::type::size(64 * kKiB), "16MiB",
                     "The memory that all connections share for messages that have partly arrived."},
                });
}

void check_listener(const Json& options, const topology::Findings& findings) {
  const Json& tls = options["tls"];
  if (!tls.is_null() && !(tls.has("cert") && tls.has("key"))) {
    findings.error("tls", R"(a listener needs both "cert" and "key")");
  }
}

// What every sink that connects takes, after its own options.
std::vector<topology::Option> sender_options(const char* timeout, std::vector<topology::Option> own) {
  return joined(
      std::move(own),
      {
          tls_option(),
          {"balance", topology::type::flag(), true,
           "Whether batches are spread over all hosts. Otherwise the first that works gets all, in order."},
          {"shuffle", topology::type::flag(), false,
           "Whether each node puts `hosts` in a random order, so that a fleet spreads without `balance`."},
          {"timeout", topology::type::duration(2s), timeout,
           "A host that owes an answer and is silent for this long has failed."},
          {"patience", topology::type::duration(1s), "60s",
           "A live host that acknowledges nothing for this long loses its batches, if another can have "
           "them."},
          {"max_backoff", topology::type::duration(100ms), "3s",
           "The longest pause between attempts to connect."},
      });
}

void check_sender(const Json& options, const topology::Findings& findings) {
  if (options["tls"].has("cert") != options["tls"].has("key")) {
    findings.error("tls", R"(a client certificate needs both "cert" and "key")");
  }
  for (const Json& host : options["hosts"].items()) {
    if (Address::parse(host.text()).port != 0) continue;
    findings.error("hosts", host.text() + " has port 0; give the port at which the host listens");
  }
}

std::vector<topology::Option> discover_members() {
  return {
      topology::required("topology", topology::type::text(), "The topology that the collectors run."),
      topology::required("source", topology::type::text(), "Its `relay` source."),
  };
}

void check_relay_sink(const Json& options, const topology::Findings& findings) {
  const bool has_hosts = !options["hosts"].items().empty();
  if (has_hosts && options.has("discover"))
    findings.error("discover", R"(give "hosts" or "discover", not both)");
  if (!has_hosts && !options.has("discover")) {
    findings.error("", R"(it has nowhere to send; give "hosts" or "discover")");
  }
  check_sender(options, findings);
}

void declare_relay(topology::Catalog& catalog) {
  catalog.add(
      {topology::ComponentKind::kSource, "relay",
       "Takes events from other nodes' `relay` sinks. See [Relay](relay.md).",
       listener_options("60s", {max_size_option("8MiB",
                                                "The largest batch, expanded. Sinks split theirs to fit, "
                                                "and make a dead letter of an event that cannot.")}),
       check_listener});
  catalog.add(
      {topology::ComponentKind::kSink, "relay",
       "Sends bodies and fields to other nodes' `relay` sources. See [Relay](relay.md).",
       sender_options(
           "15s",
           {
               {"hosts", topology::type::list(topology::type::address()), "The collectors, as `host:port`."},
               {"discover", topology::type::object("discover", discover_members),
                "Finds the collectors through ZooKeeper, in place of `hosts`."},
               {"compression", topology::type::choice({"lz4", "none"}), "lz4", "How batches are compressed."},
               {"window", topology::type::integer(1, 1024), 64,
                "How many batches a host may hold unacknowledged."},
           }),
       check_relay_sink, /*carries_fields=*/true});
}

topology::Option hosts_option() {
  return topology::required("hosts", topology::type::list(topology::type::address()),
                            "Where it sends, as `host:port`.");
}

void declare_lumberjack(topology::Catalog& catalog) {
  catalog.add({topology::ComponentKind::kSource, "lumberjack",
               "Takes events from Filebeat and the other Beats. See [Protocols](protocols.md).",
               listener_options("5m", {max_size_option("16MiB", "The largest event, expanded.")}),
               check_listener});
  catalog.add({topology::ComponentKind::kSink, "lumberjack",
               "Sends events as JSON documents to Logstash's `beats` input. See [Protocols](protocols.md).",
               sender_options("30s",
                              {
                                  hosts_option(),
                                  {"compression", topology::type::choice({"deflate", "none"}), "deflate",
                                   "How windows are compressed."},
                                  {"batch_size", topology::type::integer(1, 10'000), 2048,
                                   "The most events in a window."},
                                  {"window", topology::type::integer(1, 1024), 4,
                                   "How many windows a host may hold unacknowledged."},
                              }),
               check_sender, /*carries_fields=*/true});
}

void check_avro_sink(const Json& options, const topology::Findings& findings) {
  if (options.has("tls") && options["compression"].text() == "deflate") {
    findings.warning("compression",
                     "Flume 1.11 cannot read deflate inside TLS; if that is the peer, remove this");
  }
  check_sender(options, findings);
}

void declare_avro(topology::Catalog& catalog) {
  catalog.add(
      {topology::ComponentKind::kSource, "avro",
       "Takes events from Flume's `avro` sinks and clients, deflated or not. See [Protocols](protocols.md).",
       listener_options("1h", {max_size_option("16MiB", "The largest call, expanded.")}), check_listener});
  catalog.add(
      {topology::ComponentKind::kSink, "avro",
       "Sends events to Flume's `avro` source, with the fields as headers. See [Protocols](protocols.md).",
       sender_options(
           "30s",
           {
               hosts_option(),
               codec_option(),
               {"compression", topology::type::choice({"none", "deflate"}), "none",
                "Must equal the source's `compression-type`."},
               {"batch_size", topology::type::integer(1, 100'000), 100,
                "The most events in a call. At most the `transactionCapacity` of Flume's channel."},
           }),
       check_avro_sink, /*carries_fields=*/true});
}

void check_syslog(const Json& options, const topology::Findings& findings) {
  if (options.has("tls") && options["transport"].text() != "tcp") {
    findings.error("tls", R"(UDP would bypass TLS; set "transport": "tcp")");
  }
  try {
    static_cast<void>(text::Zone(options["zone"].text()));
  } catch (const Error& error) {
    findings.error("zone", error.what());
  }
  check_listener(options, findings);
}

void check_http(const Json& options, const topology::Findings& findings) {
  if (options.has("token") && trim(options["token"].text()).empty()) {
    findings.error("token", "it is empty; give a token, or leave the option out");
  }
  check_listener(options, findings);
}

void declare_text_listeners(topology::Catalog& catalog) {
  catalog.add(
      {topology::ComponentKind::kSource, "syslog",
       "Takes RFC 3164 and RFC 5424 messages, and those of network devices. See [Protocols](protocols.md).",
       listener_options(
           "1h",
           {
               {"transport", topology::type::choice({"both", "tcp", "udp"}), "both", "What it listens to."},
               {"keep_header", topology::type::flag(), false,
                "Whether the body is the whole message, and not only its text."},
               {"zone", topology::type::text(), "local",
                "The zone of times that name none: `Europe/Paris`, `+08:00`, `UTC` or the node's own."},
               max_size_option("64KiB", "A longer message is cut, and its rest counted as dropped."),
           }),
       check_syslog});
  catalog.add(
      {topology::ComponentKind::kSource, "netcat",
       "Takes each line on a TCP connection as an event. See [Protocols](protocols.md).",
       listener_options("1h",
                        {
                            {"acknowledge", topology::type::flag(), true,
                             "Whether it answers each line with `OK` once it is safe."},
                            max_size_option("512KiB", "A longer line is refused, and counted as dropped."),
                        }),
       check_listener});
  catalog.add({topology::ComponentKind::kSource, "http",
               "Takes events by POST, and answers 200 once they are safe. See [Protocols](protocols.md).",
               listener_options("60s",
                                {
                                    {"format", topology::type::choice({"auto", "flume", "json", "lines"}),
                                     "auto", "How a request's body is read."},
                                    {"token", topology::type::text(),
                                     "A bearer token that requests must carry. Write `${file:PATH}`."},
                                    {"timeout", topology::type::duration(100ms), "10s",
                                     "A request that waits this long for the channels gets 503."},
                                    max_size_option("8MiB", "The largest body, expanded."),
                                }),
               check_http});
}

}  // namespace

void declare_network(topology::Catalog& catalog) {
  declare_relay(catalog);
  declare_lumberjack(catalog);
  declare_avro(catalog);
  declare_text_listeners(catalog);
}

}  // namespace rollway::catalog

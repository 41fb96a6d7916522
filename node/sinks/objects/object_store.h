#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "node/net/http/client.h"
#include "node/runtime/dry_run.h"
#include "node/runtime/sink.h"
#include "shared/catalog/common/objects.h"
#include "shared/text/template.h"

// The base of the sinks that write objects or files to a remote store. Such a sink stages events in the data
// folder, and acknowledges them once they are synced there. When an object is due, its events are encoded
// into memory or a temporary file, and the store is given that whole body.
namespace rollway::sinks::objects {

// Turns the events of one object into its bytes. One thread at a time may use it.
class ObjectEncoder {
 public:
  virtual ~ObjectEncoder() = default;

  // Both append to `out`, which the caller empties in between.
  virtual void add(const Batch& batch, std::string& out) = 0;
  virtual void finish(std::string& out) = 0;
};

// One event a line, in the options' codec and compression.
std::unique_ptr<ObjectEncoder> make_line_encoder(const catalog::ObjectOptions& options);
// For those lines: ".log" or ".ndjson", and then the compression's suffix.
std::string line_suffix(const catalog::ObjectOptions& options);

// One attempt to store an object.
struct Upload {
  // The rendered template. In a field's value, slashes, control characters, bytes that are not UTF-8 and a
  // leading dot have become '_', as has an empty value.
  std::string partition;
  // "20260102T030405Z-NODE-RANDOM", with the time of its first event's staging; no suffix. No other events
  // ever have this name, and these have it again in every attempt, also after a restart. So if the store has
  // a complete object of this name, an earlier attempt has succeeded.
  std::string name;
  // The start of `name`, which the parts of an object share if it is sent in several.
  std::string stem;
  net::HttpBody body;  // with its SHA-256, if Destination::hashes_bodies
};

struct UploadResult {
  enum class Kind {
    kStored,
    kFailed,  // the store is down, or refuses the sink whatever it sends. The sink has trouble, and retries
    kThrottled,  // the store is busy. The sink slows down, and retries
    kTooLarge,   // the object is sent in halves. A single event becomes a dead letter
    // The store refuses this path, and perhaps all. It is retried while other objects pass. If those are
    // stored meanwhile, its events become dead letters.
    kRefused,
  };

  Kind kind = Kind::kStored;
  std::string detail;  // names the server, what it said, and what to do
  std::optional<Millis> retry_after;
};

// One kind of store. It belongs to the loop, and outlives what it has pending. A callback runs once, and
// never from inside the call. Neither call retries or backs off, beyond finding a server that is in charge.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // Checks all that the store can tell by reading. A sink stages no event until this gives a verdict other
  // than kFails. The detail names the server.
  [[nodiscard]] virtual net::Pending check(SinkDryRun::OnProbe done) = 0;
  // A rehearsal's probe, which may also try a write that must fail.
  [[nodiscard]] virtual net::Pending probe(SinkDryRun::OnProbe done) { return check(std::move(done)); }
  // Several may be under way at once. Nothing incomplete may ever show under the final name.
  [[nodiscard]] virtual net::Pending upload(Upload upload, std::function<void(UploadResult)> done) = 0;
};

// All that such a sink must say about itself. Any thread may call its functions.
struct Destination {
  catalog::ObjectOptions options;
  std::string option;      // the name of the template's option, for messages
  text::Template pattern;  // events with the same result share objects
  // Why a rendered template cannot be used, without quoting it. Its events become dead letters at once.
  std::function<std::optional<std::string>(std::string_view partition)> find_fault;
  std::function<std::unique_ptr<ObjectEncoder>()> make_encoder;
  bool hashes_bodies = false;
  std::shared_ptr<ObjectStore> store;
};

std::unique_ptr<Sink> make_sink(const SinkSetup& setup, Destination destination);
std::unique_ptr<SinkDryRun> make_dry_run(Node& node, Destination destination);

}  // namespace rollway::sinks::objects

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/base/units.h"
#include "shared/json/json.h"
#include "shared/topology/options.h"
#include "shared/topology/references.h"

namespace rollway::topology {

constexpr size_t kMaxTopologySize = 4 * kMiB;

// Normalised options, with "type", by component name.
using Components = std::map<std::string, Json>;

// A valid topology in normal form: two texts that mean the same compare equal.
// Each source has "interceptors" and "selector"; the "channels" shorthand is gone.
struct Topology {
  std::string name;
  Components sources;
  Components channels;
  Components sinks;
  Components sink_groups;

  // The values of watched_file options, by the path of the option.
  std::map<std::string, std::string> watched_files;
  // The values of path options, likewise.
  std::map<std::string, std::string> paths;
};

// The options that every source takes.
struct SourceWiring : Options {
  std::vector<Json> interceptors =
      option("interceptors", Type::list(Type::component(ComponentKind::kInterceptor)), Json::list(),
             "What is done to each event, in order.");
  // In a Topology, `selector` has replaced this.
  std::optional<std::vector<std::string>> channels =
      option("channels", Type::list(Type::channel_name()),
             "Each gets every event. Short for a `replicating` selector.");
  std::optional<Json> selector = option("selector", Type::component(ComponentKind::kSelector),
                                        "Which channels get each event, in place of `channels`.");
};

// The option that every sink takes.
struct SinkWiring : Options {
  std::string channel = required("channel", Type::channel_name(), "The channel that it reads.");
};

// The keys of the document itself.
std::vector<Option> topology_options();

struct Diagnostic {
  bool is_error = true;
  Location location;
  std::string path;  // "sources.app.paths[0]"
  std::string message;

  // "web.json:4:7: error: sources.app.pahts: unknown key; did you mean "paths"?"
  std::string describe(std::string_view file) const;
};

struct Validation {
  std::optional<Topology> topology;     // absent if there is any error
  std::vector<Diagnostic> diagnostics;  // in the order of the text; it stops at 200 errors
};

// Finds every mistake in a topology's text. With a resolver, ${...} references are replaced first.
// Without, their syntax is checked, and a value that holds one is kept as text and not judged.
Validation validate_topology(std::string_view text, const Catalog& catalog,
                             const Resolver& resolver = nullptr);

// The same, for callers that need no diagnostics: throws Error with the first few mistakes.
Topology parse_topology(std::string_view text, const Catalog& catalog, const Resolver& resolver = nullptr);

// One component's options in normal form, from JSON text. Throws Error.
Json parse_component(std::string_view text, ComponentKind kind, const Catalog& catalog);

}  // namespace rollway::topology

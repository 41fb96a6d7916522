#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/console/command.h"
#include "shared/processing/processor.h"
#include "shared/topology/topology.h"

// One source of a topology, set up to run a sample without a node.
namespace rollway::model {

// The flags of the commands that run a sample. An empty one was not given and has no default.
struct SampleArguments {
  std::string source;
  std::string input;  // "-" is standard input
  bool documents = false;

  // In place of what a node would know.
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> env;
  std::string id;
  std::string host_name;
  std::string path;
  std::string time;
  std::string plugin_dir;

  static std::vector<console::Flag> flags();
  // Throws UsageError.
  static SampleArguments of(const console::Call& call);
};

struct SampleSource {
  std::string name;
  Json options;                 // normalised, and with its references resolved
  Json document;                // the whole topology, as written
  topology::Topology topology;  // the same in normal form, with its references as text
};

// The source that the arguments name in a topology's text. The rest of the topology must be valid, but its
// references need no values. Prints diagnostics under the name `origin`, and gives nullopt if any is an
// error.
std::optional<SampleSource> load_source(const std::string& origin, const std::string& text,
                                        const SampleArguments& arguments);

// Validates one source of a written topology, and resolves its references. The result has no other source.
topology::Validation resolve_source(const Json& document, const std::string& name,
                                    const SampleArguments& arguments);

// Throws Error.
processing::Processor make_processor(const std::string& name, const Json& options,
                                     const SampleArguments& arguments);

}  // namespace rollway::model

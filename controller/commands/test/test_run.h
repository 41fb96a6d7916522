#pragma once

#include <map>
#include <string>

#include "shared/json/json.h"

namespace rollway::commands {

// The flags of `rollwayctl test`. An empty one was not given and has no default.
struct TestArguments {
  std::string topology;
  std::string source;
  std::string input;  // "-" is standard input
  std::string expect;
  bool explain = false;
  bool json = false;
  bool documents = false;

  // In place of what a node would know.
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> env;
  std::string id;
  std::string host_name;
  std::string path;
  std::string time;
  std::string plugin_dir;
};

struct TestSource {
  std::string name;
  Json options;
};

// Runs a sample through a source's deserializer, interceptors and selector, and prints the results and a
// summary. Returns false if they differ from --expect. Throws Error if it cannot run.
bool run_test(const TestArguments& arguments, const TestSource& source);

}  // namespace rollway::commands

#pragma once

#include <cstdio>
#include <map>
#include <string>

namespace rollway::commands {

// The flags of `rollwayctl test`. An empty one was not given.
struct TestArguments {
  std::string topology;
  std::string source;
  // "-" is standard input.
  std::string input;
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

// Runs a sample through a source's deserializer, interceptors and selector. The results go to `out`, and
// warnings and a summary to `err`. Returns the exit status. Throws Error if it cannot run.
int run_test(const TestArguments& arguments, std::FILE* out = stdout, std::FILE* err = stderr);

}  // namespace rollway::commands

#pragma once

#include <string>
#include <vector>

namespace rollway::commands {

struct InitOptions {
  std::string name;
  std::vector<std::string> paths;
  std::vector<std::string> brokers;  // with none, events go to the console
  std::string topic;
};

// A first topology, with comments that explain it and show the usual next steps.
std::string starter_topology(const InitOptions& options);

}  // namespace rollway::commands

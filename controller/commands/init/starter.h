#pragma once

#include <string>
#include <vector>

namespace rollway::commands {

struct Starter {
  std::string name;
  std::vector<std::string> paths;
  std::vector<std::string> brokers;  // with none, events go to the console
  std::string topic;
};

// A first topology, with comments that explain it and show the usual next steps.
std::string starter_topology(const Starter& starter);

}  // namespace rollway::commands

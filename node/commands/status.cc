#include "node/commands/commands.h"
#include "node/commands/control_client.h"

namespace rollway::commands {

int run_status(const std::string& data_dir) {
  const std::optional<Json> status = call_node(data_dir, "status");
  if (!status) throw Error("no node is running in {}", data_dir);
  fmt::print("{}\n", status->pretty());
  return 0;
}

}  // namespace rollway::commands

#include "shared/catalog/sinks/console.h"

namespace rollway::catalog::sinks {

topology::Declaration console() {
  return topology::declare<ConsoleOptions>(topology::ComponentKind::kSink,
                                           "Prints one event a line to standard output.");
}

}  // namespace rollway::catalog::sinks

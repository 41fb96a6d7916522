#include "shared/catalog/sinks/null.h"

namespace rollway::catalog::sinks {

topology::Declaration null() {
  return topology::declare<NullOptions>(topology::ComponentKind::kSink,
                                        "Acknowledges events and keeps nothing.");
}

}  // namespace rollway::catalog::sinks

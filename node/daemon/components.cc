#include "node/daemon/components.h"

#include "node/kafka/components.h"

namespace rollway {

Factories builtin_factories() {
  Factories factories;
  add_kafka(factories);
  return factories;
}

}  // namespace rollway

#include "node/daemon/components.h"

#include "node/files/components.h"
#include "node/kafka/components.h"
#include "node/outputs/components.h"
#include "node/relay/components.h"

namespace rollway {

Factories builtin_factories() {
  Factories factories;
  add_file_sources(factories);
  add_kafka(factories);
  add_local_sinks(factories);
  add_relay(factories);
  return factories;
}

}  // namespace rollway

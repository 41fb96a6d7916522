#include "node/daemon/components.h"

#include "node/avro/components.h"
#include "node/files/components.h"
#include "node/http/components.h"
#include "node/kafka/components.h"
#include "node/lines/components.h"
#include "node/lumberjack/components.h"
#include "node/outputs/components.h"
#include "node/relay/components.h"

namespace rollway {

Factories builtin_factories() {
  Factories factories;
  add_file_sources(factories);
  add_kafka(factories);
  add_local_sinks(factories);
  add_relay(factories);
  add_lumberjack(factories);
  add_avro(factories);
  add_line_sources(factories);
  add_http(factories);
  return factories;
}

}  // namespace rollway

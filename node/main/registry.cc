#include "node/main/registry.h"

#include "node/protocols/avro/components.h"
#include "node/protocols/kafka/components.h"
#include "node/protocols/lumberjack/components.h"
#include "node/protocols/relay/components.h"
#include "node/sinks/common/components.h"
#include "node/sources/common/components.h"
#include "node/sources/files/components.h"
#include "node/sources/http/components.h"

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

#pragma once

#include "node/runtime/component.h"

namespace rollway {

// The avro source and sink.
void add_avro(Factories& factories);

}  // namespace rollway

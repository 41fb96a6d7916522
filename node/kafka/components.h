#pragma once

#include "node/runtime/component.h"

namespace rollway {

void add_kafka(Factories& factories);

}  // namespace rollway

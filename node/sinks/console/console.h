#pragma once

#include <memory>

#include "node/runtime/component.h"

namespace rollway {

std::unique_ptr<Sink> make_console_sink(const SinkSetup& setup);

}  // namespace rollway

#pragma once

#include <memory>

#include "node/runtime/component.h"

namespace rollway {

std::unique_ptr<Source> make_tail(const SourceSetup& setup);
std::unique_ptr<Source> make_spooldir(const SourceSetup& setup);
std::unique_ptr<Source> make_exec(const SourceSetup& setup);

}  // namespace rollway

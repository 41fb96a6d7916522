#pragma once

#include <memory>

#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {

void declare_interceptors(topology::Catalog& catalog);

// `options` are normalised. Throws Error, blamed on the option at fault.
std::unique_ptr<Interceptor> make_interceptor(const Json& options, const BuildContext& build);

}  // namespace rollway::interceptors

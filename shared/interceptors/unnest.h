#pragma once

#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

InterceptorType unnest_interceptor();

}  // namespace rollway::interceptors

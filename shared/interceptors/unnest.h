#pragma once

#include "shared/processing/interceptor.h"

namespace rollway {

InterceptorType unnest_interceptor();

}  // namespace rollway

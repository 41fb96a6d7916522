#pragma once

#include <string_view>

#include "shared/processing/interceptor.h"

namespace rollway {

// `name` is the type of a validated interceptor.
const InterceptorType& interceptor_type(std::string_view name);

InterceptorType static_interceptor();
InterceptorType host_interceptor();
InterceptorType timestamp_interceptor();
InterceptorType regex_filter_interceptor();
InterceptorType drop_interceptor();
InterceptorType if_interceptor();

}  // namespace rollway

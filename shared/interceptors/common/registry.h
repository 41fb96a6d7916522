#pragma once

#include <string_view>

#include "shared/interceptors/common/interceptor.h"

namespace rollway::interceptors {

void declare_interceptors(topology::Catalog& catalog);

// `name` is the type of a validated interceptor.
const InterceptorType& interceptor_type(std::string_view name);

InterceptorType static_interceptor();
InterceptorType host_interceptor();
InterceptorType timestamp_interceptor();
InterceptorType uuid_interceptor();
InterceptorType regex_filter_interceptor();
InterceptorType drop_interceptor();
InterceptorType if_interceptor();
InterceptorType regex_extractor_interceptor();
InterceptorType grok_interceptor();
InterceptorType search_replace_interceptor();
InterceptorType parse_json_interceptor();
InterceptorType csv_interceptor();
InterceptorType key_value_interceptor();
InterceptorType parse_time_interceptor();
InterceptorType convert_interceptor();
InterceptorType lookup_interceptor();
InterceptorType set_interceptor();
InterceptorType rename_interceptor();
InterceptorType copy_interceptor();
InterceptorType remove_fields_interceptor();
InterceptorType keep_fields_interceptor();
InterceptorType tags_interceptor();
InterceptorType lowercase_interceptor();
InterceptorType uppercase_interceptor();
InterceptorType trim_interceptor();
InterceptorType truncate_interceptor();
InterceptorType split_interceptor();
InterceptorType join_interceptor();
InterceptorType plugin_interceptor();

}  // namespace rollway::interceptors

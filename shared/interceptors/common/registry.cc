#include "shared/interceptors/common/registry.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/unnest.h"

namespace rollway::interceptors {
namespace {

const std::vector<InterceptorType>& interceptor_types() {
  static const std::vector<InterceptorType> types = {
      // clang-format off
      static_interceptor(),
      host_interceptor(),
      timestamp_interceptor(),
      uuid_interceptor(),
      regex_filter_interceptor(),
      drop_interceptor(),
      if_interceptor(),
      regex_extractor_interceptor(),
      grok_interceptor(),
      search_replace_interceptor(),
      parse_json_interceptor(),
      csv_interceptor(),
      key_value_interceptor(),
      parse_time_interceptor(),
      convert_interceptor(),
      lookup_interceptor(),
      set_interceptor(),
      rename_interceptor(),
      copy_interceptor(),
      unnest_interceptor(),
      remove_fields_interceptor(),
      keep_fields_interceptor(),
      tags_interceptor(),
      lowercase_interceptor(),
      uppercase_interceptor(),
      trim_interceptor(),
      truncate_interceptor(),
      split_interceptor(),
      join_interceptor(),
      plugin_interceptor(),
      // clang-format on
  };
  return types;
}

}  // namespace

const InterceptorType& interceptor_type(std::string_view name) {
  const std::vector<InterceptorType>& types = interceptor_types();
  const auto found = std::find_if(types.begin(), types.end(),
                                  [name](const InterceptorType& type) { return type.name == name; });
  ROLLWAY_CHECK(found != types.end());
  return *found;
}

void declare_interceptors(topology::Catalog& catalog) {
  catalog.add_common({topology::ComponentKind::kInterceptor, "", "", step_options(), check_step});
  for (const InterceptorType& type : interceptor_types()) {
    catalog.add({topology::ComponentKind::kInterceptor, type.name, type.help, type.options, type.check});
  }
}

}  // namespace rollway::interceptors

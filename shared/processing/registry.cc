#include "shared/processing/registry.h"

#include <algorithm>

#include "shared/base/error.h"
#include "shared/processing/chain.h"
#include "shared/processing/selector.h"

namespace rollway {
namespace {

const std::vector<InterceptorType>& interceptor_types() {
  static const std::vector<InterceptorType> types = {
      static_interceptor(),  //
      host_interceptor(),   timestamp_interceptor(), regex_filter_interceptor(),
      drop_interceptor(),   if_interceptor(),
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

void declare_processing(Catalog& catalog) {
  catalog.add_common(ComponentKind::kInterceptor, step_options(), check_step);
  for (const InterceptorType& type : interceptor_types()) {
    catalog.add({ComponentKind::kInterceptor, type.name, type.help, type.options, type.check});
  }
  declare_selectors(catalog);
}

}  // namespace rollway

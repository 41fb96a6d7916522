#include "shared/interceptors/common/field_filter.h"

namespace rollway::interceptors {

constexpr InterceptorType keep_fields_interceptor = declare<FieldFilterOptions, FieldFilter</*kKeeps=*/true>>(
    "Removes all other fields. The body and `@metadata` always stay.");

}  // namespace rollway::interceptors

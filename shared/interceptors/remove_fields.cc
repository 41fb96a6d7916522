#include "shared/interceptors/common/field_filter.h"

namespace rollway::interceptors {

constexpr InterceptorType remove_fields_interceptor =
    declare<FieldFilterOptions, FieldFilter</*kKeeps=*/false>>(
        "Removes fields, and the objects that this leaves empty. `message` is the body.");

}  // namespace rollway::interceptors

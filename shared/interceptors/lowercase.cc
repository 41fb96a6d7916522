#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {

constexpr InterceptorType lowercase_interceptor =
    declare<CaseOptions<'A'>, Editor<CaseOptions<'A'>>>("Turns the letters A to Z to lower case.");

}  // namespace rollway::interceptors

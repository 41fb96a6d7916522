#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {

constexpr InterceptorType uppercase_interceptor =
    declare<CaseOptions<'a'>, Editor<CaseOptions<'a'>>>("Turns the letters a to z to upper case.");

}  // namespace rollway::interceptors

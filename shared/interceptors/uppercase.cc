#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {

InterceptorType uppercase_interceptor() {
  return declare_editor<CaseOptions<'a'>>("Turns the letters a to z to upper case.");
}

}  // namespace rollway::interceptors

#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {

InterceptorType lowercase_interceptor() {
  return declare_editor<CaseOptions<'A'>>("Turns the letters A to Z to lower case.");
}

}  // namespace rollway::interceptors

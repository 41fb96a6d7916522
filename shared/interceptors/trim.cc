#include "shared/base/text.h"
#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {
namespace {

struct TrimOptions : topology::Options {
  std::vector<FieldRef> fields = text_fields_option(*this);

  static Value edit(Value value, Context& context) { return rewrite_texts(value, context.arena, trim); }
};

}  // namespace

constexpr InterceptorType trim_interceptor =
    declare<TrimOptions, Editor<TrimOptions>>("Removes spaces, tabs and line breaks from both ends.");

}  // namespace rollway::interceptors

#include "shared/base/clip.h"
#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {
namespace {

struct TruncateOptions : topology::Options {
  int64_t max_size = required("max_size", Type::size(1), "The size to cut to.");
  std::vector<FieldRef> fields = text_fields_option(*this);

  Value edit(Value value, Context& context) const {
    return rewrite_texts(value, context.arena, [this](auto text) { return clip(text, max_size); });
  }
};

}  // namespace

constexpr InterceptorType truncate_interceptor = declare<TruncateOptions, Editor<TruncateOptions>>(
    "Cuts long text short, never inside a UTF-8 character.");

}  // namespace rollway::interceptors

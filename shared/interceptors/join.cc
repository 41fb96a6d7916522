#include "shared/codec/codec.h"
#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {
namespace {

struct JoinOptions : topology::Options {
  std::vector<FieldRef> fields = required("fields", Type::list(field_type()), "The fields to join.");
  std::string separator = option("separator", Type::text(), ",", "The text to put between the items.");

  Value edit(Value value, Context& context) const {
    if (!value.is_list()) return value;
    context.text.clear();
    for (const Value& item : value.items()) {
      if (&item != value.items().data()) context.text += separator;
      context.text +=
          item.is_list() || item.is_object() ? codec::value_as_json(item, context.arena) : item.text();
    }
    return Value::of_text(context.arena.copy(context.text));
  }
};

}  // namespace

constexpr InterceptorType join_interceptor =
    declare<JoinOptions, Editor<JoinOptions>>("Turns a list into text.");

}  // namespace rollway::interceptors

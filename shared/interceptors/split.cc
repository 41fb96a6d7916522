#include "shared/event/objects.h"
#include "shared/interceptors/common/editor.h"

namespace rollway::interceptors {
namespace {

struct SplitOptions : topology::Options {
  std::vector<FieldRef> fields = required("fields", Type::list(field_type()), "The fields to split.");
  std::string separator = option("separator", Type::text(), ",", "The text between the items.");

  void check(const topology::Findings& findings) const {
    if (separator.empty()) findings.error("separator", "this is empty; give at least one character");
  }

  Value edit(Value value, Context& context) const {
    if (!value.is_text()) return value;
    context.items.clear();
    const std::string_view text = value.text();
    for (size_t start = 0; !text.empty() && start <= text.size();) {
      const size_t end = std::min(text.find(separator, start), text.size());
      context.items.push_back(Value::of_text(text.substr(start, end - start)));
      start = end + separator.size();
    }
    return list_of(context.items, context.arena);
  }
};

}  // namespace

constexpr InterceptorType split_interceptor =
    declare<SplitOptions, Editor<SplitOptions>>("Turns text into a list.");

}  // namespace rollway::interceptors

// The interceptors that change text where it stands.

#include <algorithm>

#include "shared/base/clip.h"
#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "shared/event/objects.h"
#include "shared/interceptors/common/registry.h"
#include "shared/interceptors/common/rewrite.h"

namespace rollway::interceptors {
namespace {

// Puts each of `fields`, or the body, through an Edit: Value(Value, Context&), made from the options.
template <typename Edit>
class Editor : public Interceptor {
 public:
  explicit Editor(const Json& options)
      : fields_(options.has("fields") ? FieldRef::each_of(options["fields"])
                                      : std::vector{FieldRef(kBodyName)}),
        edit_(options) {
    traits_ = {.is_light = true, .is_cacheable = are_plain_fields(fields_), .edits_body = true};
  }

  Result apply(Event& event, Context& context) const override {
    const auto change = [&](Value value) { return std::optional(edit_(value, context)); };
    for (const FieldRef& field : fields_) {
      field.rewrite(event, context.arena, change, true);
      // The `json` codec shows the document's own message in place of a parsed body.
      if (field.is_body() && has_parsed_body(event)) message_.rewrite(event, context.arena, change);
    }
    return Result::kPass;
  }

 private:
  std::vector<FieldRef> fields_;
  FieldRef message_{"message"};
  Edit edit_;
};

Value rewrite_texts(Value value, Arena& arena, const auto& change) {
  return *rewrite_scalars(value, arena, [&change](Value scalar) {
    return std::optional(scalar.is_text() ? Value::of_text(change(scalar.text())) : scalar);
  });
}

// Flips the case of the 26 letters from kFirst on.
template <char kFirst>
struct ChangeCase {
  explicit ChangeCase(const Json&) {}

  Value operator()(Value value, Context& context) const {
    const auto is_affected = [](char c) { return c >= kFirst && c < kFirst + 26; };
    return rewrite_texts(value, context.arena, [&](std::string_view text) {
      if (std::none_of(text.begin(), text.end(), is_affected)) return text;
      char* copy = context.arena.allocate(text.size());
      std::transform(text.begin(), text.end(), copy, [&](char c) { return is_affected(c) ? c ^ 0x20 : c; });
      return std::string_view(copy, text.size());
    });
  }
};

struct Trim {
  explicit Trim(const Json&) {}

  Value operator()(Value value, Context& context) const { return rewrite_texts(value, context.arena, trim); }
};

struct Truncate {
  explicit Truncate(const Json& options) : longest(options["max_size"].integer()) {}

  Value operator()(Value value, Context& context) const {
    return rewrite_texts(value, context.arena, [this](std::string_view text) { return clip(text, longest); });
  }

  size_t longest;
};

struct Split {
  explicit Split(const Json& options) : separator(options["separator"].text()) {}

  Value operator()(Value value, Context& context) const {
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

  std::string separator;
};

struct Join {
  explicit Join(const Json& options) : separator(options["separator"].text()) {}

  Value operator()(Value value, Context& context) const {
    if (!value.is_list()) return value;
    context.text.clear();
    for (const Value& item : value.items()) {
      if (&item != value.items().data()) context.text += separator;
      context.text +=
          item.is_list() || item.is_object() ? codec::value_as_json(item, context.arena) : item.text();
    }
    return Value::of_text(context.arena.copy(context.text));
  }

  std::string separator;
};

topology::Option texts_option() {
  return {"fields", topology::Type::list(topology::Type::field()),
          "The fields to change, in place of the body; in a list or an object, every string."};
}

void check_split(const Json& options, const topology::Findings& findings) {
  if (options["separator"].text().empty())
    findings.error("separator", "this is empty; give at least one character");
}

}  // namespace

InterceptorType lowercase_interceptor() {
  return {"lowercase",
          "Turns the letters A to Z to lower case.",
          {texts_option()},
          make<Editor<ChangeCase<'A'>>>};
}

InterceptorType uppercase_interceptor() {
  return {"uppercase",
          "Turns the letters a to z to upper case.",
          {texts_option()},
          make<Editor<ChangeCase<'a'>>>};
}

InterceptorType trim_interceptor() {
  return {
      "trim", "Removes spaces, tabs and line breaks from both ends.", {texts_option()}, make<Editor<Trim>>};
}

InterceptorType truncate_interceptor() {
  return {"truncate",
          "Cuts long text short, never inside a UTF-8 character.",
          {topology::required("max_size", topology::Type::size(1), "The most that stays."), texts_option()},
          make<Editor<Truncate>>};
}

InterceptorType split_interceptor() {
  return {
      "split",
      "Turns text into a list.",
      {
          topology::required("fields", topology::Type::list(topology::Type::field()), "The fields to split."),
          {"separator", topology::Type::text(), ",", "What stands between the items."},
      },
      make<Editor<Split>>,
      check_split};
}

InterceptorType join_interceptor() {
  return {
      "join",
      "Turns a list into text.",
      {
          topology::required("fields", topology::Type::list(topology::Type::field()), "The fields to join."),
          {"separator", topology::Type::text(), ",", "What goes between the items."},
      },
      make<Editor<Join>>};
}

}  // namespace rollway::interceptors

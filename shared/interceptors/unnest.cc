#include "shared/interceptors/unnest.h"

#include "shared/event/objects.h"

namespace rollway::interceptors {
namespace {

class Unnest : public Interceptor {
 public:
  explicit Unnest(const Json& options)
      : input_(options["field"].text()),
        merges_(options["merge"].flag()),
        preserve_(options["preserve_existing"].flag()) {
    traits_.is_light = true;
  }

  Result apply(Event& event, Context& context) const override {
    Value object = input_.get(event).value_or(Value());
    if (object.is_null()) return Result::kPass;
    if (!object.is_object()) return context.fail("the field is not an object");
    input_.remove(event, context.arena);
    if (const Value* message = object.find("message"); message != nullptr && !place(*message, event, context))
      object = object.without("message", context.arena);
    event.fields = merges_ ? merge_objects(event.fields, object, preserve_, context.arena)
                           : side_by_side(event.fields, object, context);
    return Result::kPass;
  }

 private:
  // An event has one message: text as its body, or any other value as a field. Returns whether this one
  // is to be a field.
  bool place(Value message, Event& event, Context& context) const {
    if (preserve_ && event.has_body()) return false;
    if (!message.is_text()) {
      event.body = {};
      return true;
    }
    if (preserve_ && event.fields.find("message") != nullptr) return false;
    event.fields = event.fields.without("message", context.arena);
    event.body = message.text().empty() ? "" : message.text();
    return false;
  }

  Value side_by_side(Value fields, Value object, Context& context) const {
    std::vector<Member>& members = context.members;
    members.assign(fields.members().begin(), fields.members().end());
    // The last of equal keys wins.
    members.insert(preserve_ ? members.begin() : members.end(), object.members().begin(),
                   object.members().end());
    return object_of(members, context.arena);
  }

  FieldRef input_;
  bool merges_;
  bool preserve_;
};

void check_unnest(const Json&, const topology::Findings& findings) { findings.writes("", ""); }

}  // namespace

InterceptorType unnest_interceptor() {
  return {"unnest",
          "Moves the members of an object to the top of the event. A string `message` becomes the body.",
          {
              topology::required("field", topology::Type::field(), "The object, which is removed."),
              {"merge", topology::Type::flag(), true,
               "Whether two objects of the same name merge. Otherwise one replaces the other."},
              preserve_option(),
          },
          make<Unnest>,
          check_unnest};
}

}  // namespace rollway::interceptors

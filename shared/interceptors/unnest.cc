#include "shared/event/objects.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

struct UnnestOptions : topology::Options {
  FieldRef field = required("field", field_type(), "The object, which is removed.");
  bool merge = option("merge", Type::flag(), true,
                      "Whether two objects of the same name merge. Otherwise one replaces the other.");
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const { findings.writes("", ""); }
};

class Unnest : public Interceptor {
 public:
  explicit Unnest(UnnestOptions options) : options_(std::move(options)) { traits_.is_light = true; }

  Result apply(Event& event, Context& context) const override {
    Value object = options_.field.get(event).value_or(Value());
    if (object.is_null()) return Result::kPass;
    if (!object.is_object()) return context.fail("the field is not an object");
    options_.field.remove(event, context.arena);
    if (const Value* message = object.find("message");
        message != nullptr && !place_message(*message, event, context))
      object = object.without("message", context.arena);
    event.fields = options_.merge
                       ? merge_objects(event.fields, object, options_.preserve_existing, context.arena)
                       : merge_top_level(event.fields, object, context);
    return Result::kPass;
  }

 private:
  // An event has one message: text as its body, or any other value as a field. Returns whether this one
  // is to be a field.
  bool place_message(Value message, Event& event, Context& context) const {
    if (options_.preserve_existing && event.has_body()) return false;
    if (!message.is_text()) {
      event.body = {};
      return true;
    }
    if (options_.preserve_existing && event.fields.find("message") != nullptr) return false;
    event.fields = event.fields.without("message", context.arena);
    event.body = message.text().empty() ? "" : message.text();
    return false;
  }

  Value merge_top_level(Value fields, Value object, Context& context) const {
    std::vector<Member>& members = context.members;
    members.assign(fields.members().begin(), fields.members().end());
    // The last of equal keys wins.
    members.insert(options_.preserve_existing ? members.begin() : members.end(), object.members().begin(),
                   object.members().end());
    return object_of(members, context.arena);
  }

  UnnestOptions options_;
};

}  // namespace

constexpr InterceptorType unnest_interceptor = declare<UnnestOptions, Unnest>(
    "Moves the members of an object to the top of the event. A string `message` becomes the body.");

}  // namespace rollway::interceptors

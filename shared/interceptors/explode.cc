#include "shared/event/json_writer.h"
#include "shared/interceptors/common/event_ids.h"
#include "shared/interceptors/common/options.h"
#include "shared/wire/layout.h"

namespace rollway::interceptors {
namespace {

struct ExplodeOptions : topology::Options {
  FieldRef field = required("field", field_type(), "The list. Each event gets one item of it in its place.");

  void check(const topology::Findings& findings) const {
    if (field.is_body())
      findings.error("field", "the body is text; make a list of it first, with parse_json or split");
  }
};

class Explode : public Interceptor {
 public:
  explicit Explode(const ExplodeOptions& options) : field_(options.field.path()) {
    traits_ = {.edits_body = true, .makes_events = true};
  }

  Result apply(Event& event, Context& context) const override {
    const Value* list = field_.get(event.fields);
    if (list == nullptr || list->items().empty()) return Result::kPass;
    const Value whole = *list;
    const std::span<const Value> items = whole.items();
    remove_parsed_text(event, context);
    // The items share the memory of the rest, but a sink writes it with each.
    const size_t input = wire::weigh_value(event.fields) + (has_parsed_body(event) ? 0 : event.body.size());
    const size_t rest = input - wire::weigh_value(whole) + sizeof(Event);
    if (!context.growth.charge(input, input + items.size() * rest)) return Result::kPass;

    context.is_derived = true;
    const Event original = event;
    for (size_t index = items.size(); index-- > 0;) {
      event = original;
      event.fields = field_.rewrite(event.fields, context.arena, [&](Value value) {
        return std::optional(value.same_as(whole) ? items[index] : value);
      });
      std::vector<std::string> ids = derive_identity(event, index, context);
      if (has_parsed_body(event)) rewrite_body(event, context);
      if (index == 0) {
        context.ids = std::move(ids);
      } else {
        context.made.push_back({event, context.step_number, context});
        context.made.back().history.ids = std::move(ids);
      }
    }
    return Result::kPass;
  }

 private:
  // Text that `parse_json` has read, and left without being told to, holds the whole list.
  static void remove_parsed_text(Event& event, Context& context) {
    for (const FieldPath* field : context.parsed_fields) {
      if (const Value* text = field->get(event.fields); text != nullptr && text->is_text())
        event.fields = field->remove(event.fields, context.arena);
    }
  }

  static void rewrite_body(Event& event, Context& context) {
    const Value* target =
        context.parsed_target != nullptr ? context.parsed_target->get(event.fields) : nullptr;
    JsonWriter writer(context.arena);
    event.body = target != nullptr ? writer.value(*target) : writer.event({.fields = event.fields});
  }

  const FieldPath field_;
};

}  // namespace

constexpr InterceptorType explode_interceptor = declare<ExplodeOptions, Explode>(
    "Makes one event for each item of a list. Later steps see each of them.");

}  // namespace rollway::interceptors

#include <algorithm>

#include "shared/expression/short_text.h"
#include "shared/interceptors/common/options.h"
#include "shared/interceptors/common/step_evaluation.h"

namespace rollway::interceptors {
namespace {

using expression::Datum, expression::Kind;

struct ComputeOptions : topology::Options {
  topology::Entries<std::string> fields =
      required("fields", Type::map(Type::expression(), Type::new_field()),
               "An expression for each field, or for `@body`. All see the event as it came to this step.");
  bool preserve_existing = preserve_option(*this);
};

// About the bytes that a sink writes for it.
size_t size_of(Value value) {
  size_t size = 2 + value.text().size();
  for (const Value& item : value.items()) size += size_of(item);
  for (const Member& member : value.members()) size += member.key.size() + size_of(member.value);
  return size;
}

class Compute : public Interceptor {
 public:
  [[gnu::cold]] explicit Compute(const ComputeOptions& options) : preserve_(options.preserve_existing) {
    traits_ = {.is_light = true, .is_cacheable = true};
    for (const auto& [name, source] : options.fields) {
      const Field& field = *fields_.emplace_back(std::make_unique<Field>(name, source));
      if (field.target.is_body() || !field.target.is_top_level()) is_flat_ = false;
      if (!field.expression.is_light()) traits_.is_light = false;
      if (field.expression.reads_body() || !field.target.is_plain_field()) traits_.is_cacheable = false;
      // `"email": "sha256(email)"` must not leave the address in the JSON text that it was parsed from.
      if (std::ranges::count(field.expression.fields(), name, &expression::FieldUse::name) > 0)
        traits_.redacts_fields = true;
    }
  }

  Result apply(Event& event, Context& context) const override {
    return is_flat_ ? set_at_once(event, context) : set_each(event, context, false);
  }

  void apply_partially(Event& event, Context& context) const override { set_each(event, context, true); }

 private:
  struct Field {
    Field(std::string_view name, std::string_view source) : target(name), expression(source) {}

    FieldRef target;
    expression::Expression expression;
  };

  Result set_each(Event& event, Context& context, bool skips_failures) const {
    const Event input = event;
    for (const auto& field : fields_) {
      const Event before = event;
      std::optional<Value> value;
      Result result = evaluate(*field, input, context, value);
      if (value) context.set(field->target, event, *value);
      if (context.growth.take_refusal()) result = context.too_large();
      if (result == Result::kPass) continue;
      if (!skips_failures) return result;
      event = before;
    }
    return Result::kPass;
  }

  // Copies the event's members once, not for each target.
  Result set_at_once(Event& event, Context& context) const {
    const std::span<const Member> old = event.fields.members();
    Member* members = nullptr;
    size_t count = old.size();
    for (const auto& field : fields_) {
      std::optional<Value> value;
      if (const Result result = evaluate(*field, event, context, value); result != Result::kPass)
        return result;
      if (!value) continue;
      if (members == nullptr) {
        members = context.arena.allocate_array<Member>(old.size() + fields_.size());
        std::ranges::copy(old, members);
      }
      const std::string_view key = field->target.path().keys()[0];
      const Member* found = expression::find_member({members, count}, key);
      members[found != nullptr ? found - members : count++] = {key, *value};
    }
    if (members != nullptr) event.fields = Value::of_object({members, count});
    return Result::kPass;
  }

  // Leaves `value` empty if the target is to stay as it is.
  [[gnu::always_inline]] Result evaluate(const Field& field, const Event& input, Context& context,
                                         std::optional<Value>& value) const {
    if (!context.has_memory()) return context.too_large();
    if (preserve_ && field.target.get(input)) return Result::kPass;
    StepEvaluation evaluation(input, context, &context.arena);
    const Datum result = evaluation.run(field.expression);
    if (!result.is_value())
      return result.kind() == Kind::kMissing ? Result::kPass : report_failure(result, context);
    Value made;
    const size_t cost_before = evaluation.cost();
    if (result.kind() == Kind::kString || (result.kind() == Kind::kBytes && field.target.is_body())) {
      made = Value::of_text(result.text());
    } else if (const char* reason = expression::to_value(result, evaluation, made)) {
      return context.fail(reason);
    }
    const size_t size =
        std::max(made.text().size(), (evaluation.cost() - cost_before) * expression::kBytesPerCost);
    if (!charge(size, input, context)) return context.too_large();
    value = made;
    return Result::kPass;
  }

  // Counts a result against the event that it was made from. Only a large one needs the size of the fields.
  static bool charge(size_t size, const Event& input, Context& context) {
    constexpr size_t kSmall = 256;
    return size <= std::max(kSmall, input.body.size()) ||
           context.growth.charge(input.body.size() + size_of(input.fields), size);
  }

  std::vector<std::unique_ptr<const Field>> fields_;
  bool preserve_;
  bool is_flat_ = true;  // whether every target is a top-level field
};

}  // namespace

constexpr InterceptorType compute_interceptor = declare<ComputeOptions, Compute>(
    "Sets fields, or the body, from [expressions](expressions.md) such as `double(took) * 1000.0`.");

}  // namespace rollway::interceptors

#include <deque>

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
  explicit Compute(const ComputeOptions& options) : preserve_(options.preserve_existing) {
    traits_ = {.is_light = true, .is_cacheable = true};
    for (const auto& [name, source] : options.fields) {
      const Field& field = fields_.emplace_back(name, source);
      if (!field.expression.is_light()) traits_.is_light = false;
      if (field.expression.reads_body() || !field.target.is_plain_field()) traits_.is_cacheable = false;
    }
  }

  Result apply(Event& event, Context& context) const override {
    const Event input = event;
    for (const Field& field : fields_) {
      if (const Result result = set(field, input, event, context); result != Result::kPass) return result;
    }
    return Result::kPass;
  }

  void apply_partially(Event& event, Context& context) const override {
    const Event input = event;
    for (const Field& field : fields_) {
      const Event before = event;
      set(field, input, event, context);
      if (context.growth.take_refusal()) event = before;
    }
  }

 private:
  struct Field {
    Field(std::string_view name, std::string_view source) : target(name), expression(source) {}

    FieldRef target;
    expression::Expression expression;
  };

  Result set(const Field& field, const Event& input, Event& event, Context& context) const {
    if (preserve_ && field.target.get(input)) return Result::kPass;
    if (!context.has_memory()) return context.too_large();
    StepEvaluation evaluation(input, context, &context.arena);
    const Datum result = evaluation.run(field.expression);
    if (result.kind() == Kind::kMissing) return Result::kPass;
    if (result.kind() == Kind::kFailure) return report_failure(result, context);
    Value value;
    const size_t cost_before = evaluation.cost();
    if (result.kind() == Kind::kString || (result.kind() == Kind::kBytes && field.target.is_body())) {
      value = Value::of_text(result.text());
    } else if (const char* reason = expression::to_value(result, evaluation, value)) {
      return context.fail(reason);
    }
    const size_t size =
        std::max(value.text().size(), (evaluation.cost() - cost_before) * expression::kBytesPerCost);
    if (!charge(size, input, context)) return context.too_large();
    context.set(field.target, event, value);
    return Result::kPass;
  }

  // Counts a result against the event that it was made from. Only a large one needs the size of the fields.
  static bool charge(size_t size, const Event& input, Context& context) {
    constexpr size_t kSmall = 256;
    return size <= std::max(kSmall, input.body.size()) ||
           context.growth.charge(input.body.size() + size_of(input.fields), size);
  }

  std::deque<Field> fields_;
  bool preserve_;
};

}  // namespace

constexpr InterceptorType compute_interceptor = declare<ComputeOptions, Compute>(
    "Sets fields, or the body, from [expressions](expressions.md) such as `double(took) * 1000.0`.");

}  // namespace rollway::interceptors

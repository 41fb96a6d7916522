#include "shared/base/text.h"
#include "shared/codec/codec.h"
#include "shared/interceptors/common/conversion.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

using enum Conversion;

struct ConvertOptions : topology::Options {
  topology::Entries<Conversion> fields = required(
      "fields", Type::map(Type::choice<Conversion>({"integer", "float", "boolean", "string"}), Type::field()),
      "The type for each field. `integer` cuts a fraction off. `0x1f` is hexadecimal, and `-` or "
      "empty text becomes null.");
};

std::optional<Value> convert_value(Value value, Conversion conversion, Context& context) {
  if (value.is_null()) return value;
  if (value.is_object() && conversion == kString)
    return Value::of_text(codec::value_as_json(value, context.arena));
  // Logs write a missing number as "-", or leave it empty.
  const std::string_view text = trim(value.text());
  if (value.is_text() && conversion != kString && (text.empty() || text == "-")) return Value();
  if (!value.is_list()) return convert_scalar(value, conversion, context);
  const std::span items(context.arena.allocate_array<Value>(value.items().size()), value.items().size());
  for (size_t i = 0; i < items.size(); ++i) {
    const std::optional<Value> item = convert_value(value.items()[i], conversion, context);
    if (!item) return std::nullopt;
    items[i] = *item;
  }
  return Value::of_list(items);
}

class Convert : public Interceptor {
 public:
  explicit Convert(const ConvertOptions& options) : fields_(options.fields.begin(), options.fields.end()) {
    traits_.is_cacheable =
        std::ranges::all_of(fields_, [](const auto& field) { return field.first.is_plain_field(); });
  }

  Result apply(Event& event, Context& context) const override {
    Result result = Result::kPass;
    for (const auto& field : fields_) {
      field.first.rewrite(event, context.arena, [&](Value value) {
        const std::optional<Value> converted = convert_value(value, field.second, context);
        if (!converted) result = Result::kFail;
        return std::optional(converted.value_or(value));
      });
    }
    return result;
  }

  void apply_partially(Event& event, Context& context) const override { apply(event, context); }

 private:
  std::vector<std::pair<FieldRef, Conversion>> fields_;
};

}  // namespace

constexpr InterceptorType convert_interceptor =
    declare<ConvertOptions, Convert>("Changes the type of fields, or of each item in them.");

}  // namespace rollway::interceptors

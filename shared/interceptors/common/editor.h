#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "shared/interceptors/common/options.h"
#include "shared/interceptors/common/rewrite.h"

namespace rollway::interceptors {

// Replaces each value that T's `fields` name by the result of T's `edit(Value, Context&)`.
// T is the interceptor's struct of options.
template <typename T>
class Editor : public Interceptor {
 public:
  explicit Editor(T options) : options_(std::move(options)) {
    const bool is_cacheable = std::ranges::all_of(options_.fields, &FieldRef::is_plain_field);
    traits_ = {.is_light = true, .is_cacheable = is_cacheable, .edits_body = true};
  }

  Result apply(Event& event, Context& context) const override {
    const auto change = [&](Value value) { return std::optional(options_.edit(value, context)); };
    for (const FieldRef& field : options_.fields) {
      field.rewrite(event, context.arena, change, true);
      // The `json` codec shows the document's own message in place of a parsed body.
      if (field.is_body() && has_parsed_body(event)) message_.rewrite(event, context.arena, change);
    }
    return Result::kPass;
  }

 private:
  T options_;
  FieldRef message_{"message"};
};

inline std::vector<FieldRef> text_fields_option(const topology::Options& owner) {
  const char* help = "The fields to change, in place of the body; in a list or an object, every string.";
  return owner.option("fields", topology::Type::list(field_type()), help)
      .value_or(std::vector{FieldRef(kBodyName)});
}

Value rewrite_texts(Value value, Arena& arena, const auto& change) {
  return *rewrite_scalars(value, arena, [&change](Value scalar) {
    return std::optional(scalar.is_text() ? Value::of_text(change(scalar.text())) : scalar);
  });
}

// For `lowercase` and `uppercase`: flips the case of the 26 letters from kFirst on.
template <char kFirst>
struct CaseOptions : topology::Options {
  std::vector<FieldRef> fields = text_fields_option(*this);

  Value edit(Value value, Context& context) const {
    const auto is_affected = [](char c) { return c >= kFirst && c < kFirst + 26; };
    return rewrite_texts(value, context.arena, [&](std::string_view text) {
      if (std::ranges::none_of(text, is_affected)) return text;
      char* copy = context.arena.allocate(text.size());
      std::ranges::transform(text, copy, [&](char c) { return is_affected(c) ? c ^ 0x20 : c; });
      return std::string_view(copy, text.size());
    });
  }
};

}  // namespace rollway::interceptors

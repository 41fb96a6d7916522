#pragma once

#include <array>

#include "shared/interceptors/common/parser.h"

namespace rollway::interceptors {

// Collects the members of a small object whose keys are known to differ. It leaves out what is empty.
class ObjectBuilder {
 public:
  void add(std::string_view key, Value value) {
    if (value.text().empty() && value.members().empty()) return;
    ROLLWAY_CHECK(count_ < members_.size());
    members_[count_++] = {key, value};
  }
  void add(std::string_view key, std::string_view text) { add(key, Value::of_text(text)); }

  Value finish(Arena& arena) const {
    auto* const copy = arena.allocate_array<Member>(count_);
    return Value::of_object({copy, std::copy_n(members_.begin(), count_, copy)});
  }

 private:
  std::array<Member, 12> members_;
  size_t count_ = 0;
};

// The base of parsers that describe one value, such as a URL or an address, by an object with fixed keys.
template <typename T>
class ValueParser : public Parser<T> {
 protected:
  // Where the object replaces the text, `keep_original` keeps the text in it as `original_key`.
  ValueParser(T options, std::string_view original_key) : Parser<T>(std::move(options)) {
    const T& own = this->options_;
    const bool uses_only_fields = own.input.is_plain_field() && (!own.target || own.target->is_plain_field());
    this->traits_.is_cacheable = uses_only_fields;
    if (uses_only_fields && own.keep_original && own.target && own.target->name() == own.input.name())
      original_key_ = original_key;
  }

 private:
  // As Parser::parse().
  virtual Result describe(std::string_view text, Value& parsed, Context& context) const = 0;

  Result parse(std::string_view text, Value& parsed, Context& context) const final {
    // Access logs write this for a value that they lack.
    if (text == "-") return context.unmatched("the value is a dash");
    const Result result = describe(text, parsed, context);
    if (parsed.is_object() && !original_key_.empty())
      parsed = parsed.with(original_key_, Value::of_text(text), context.arena);
    return result;
  }

  std::string_view original_key_;
};

}  // namespace rollway::interceptors

#include "shared/text/dissect.h"

#include "shared/interceptors/common/conversion.h"
#include "shared/interceptors/common/parser.h"
#include "shared/text/network.h"

namespace rollway::interceptors {
namespace {

// An output of the pattern, with its name and type resolved.
struct Field : text::Dissect::Output {
  // Throws Error.
  explicit Field(const text::Dissect::Output& output) : Output(output), path(name) {
    if (name == kBodyName)
      throw Error(R"(a key cannot be the body; name it "message", and set "keep_original": false)");
    if (type == "integer" || type == "long") {
      conversion = Conversion::kInteger;
    } else if (type == "float" || type == "double") {
      conversion = Conversion::kFloat;
    } else if (type == "boolean") {
      conversion = Conversion::kBoolean;
    } else if (!type.empty() && type != "string" && type != "ip") {
      throw Error("there is no type {}; use integer, long, float, double, boolean, ip or string",
                  quote(type));
    }
  }

  FieldPath path;
  Conversion conversion = Conversion::kString;
  bool is_typed = !type.empty() && type != "string";
};

struct DissectOptions : topology::Options {
  std::string pattern =
      required("pattern", Type::text(), "Keys such as `%{name}`, and the text between them.");
  std::optional<std::string> append_separator =
      option("append_separator", Type::text(),
             "Joins the values of `%{+name}`. Without it, the delimiter before that key does.");
  bool trim = option("trim", Type::flag(), false, "Whether spaces around values are dropped.");
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = target_option(*this);
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const {
    findings.check("pattern", [&] {
      const text::Dissect dissect(pattern, append_separator);
      for (const text::Dissect::Output& output : dissect.outputs()) {
        const Field field(output);
        if (target) continue;
        const bool becomes_body = field.name == "message" && !keep_original && !input.is_plain_field();
        findings.writes("pattern", field.name_index ? ""
                                   : becomes_body   ? std::string(kBodyName)
                                                    : field.name);
      }
    });
  }
};

class Dissect : public Parser<DissectOptions> {
 public:
  explicit Dissect(DissectOptions options) : Parser(std::move(options)) {
    // Among the event's fields, `message` may become the body.
    const auto may_be_body = [](const Field& field) { return field.name_index || field.name == "message"; };
    traits_.is_cacheable =
        options_.input.is_plain_field() &&
        (options_.target ? options_.target->is_plain_field() : std::ranges::none_of(fields_, may_be_body));
  }

 private:
  Result parse(std::string_view text, Value& parsed, Context& context) const override {
    std::vector<Value>& values = context.items;
    if (!pattern_.split(text, values)) return context.fail("the text does not fit the pattern");
    if (options_.trim) {
      for (Value& value : values) value = Value::of_text(trim(value.text()));
    }
    Member* const members = is_flat_ ? context.arena.allocate_array<Member>(fields_.size()) : nullptr;
    size_t count = 0;
    parsed = Value::of_object();
    for (const Field& field : fields_) {
      Value value = field.pieces.size() == 1 ? values[field.pieces[0].index] : joined(field, context);
      if (field.is_typed && !convert(field, value, context)) return Result::kFail;
      if (is_flat_) {
        members[count++] = {field.path.keys()[0], value};
      } else if (!field.name_index) {
        parsed = field.path.set(parsed, value, context.arena);
      } else if (const std::string_view key = values[*field.name_index].text(); !key.empty()) {
        parsed = parsed.with(key, value, context.arena);
      }
    }
    if (is_flat_) parsed = Value::of_object({members, count});
    return Result::kPass;
  }

  static Value joined(const Field& field, Context& context) {
    context.text.clear();
    for (const text::Dissect::Piece& piece : field.pieces) {
      if (&piece != &field.pieces.front()) context.text += piece.separator;
      context.text += context.items[piece.index].text();
    }
    return Value::of_text(context.arena.copy(context.text));
  }

  // After false, the context has the reason.
  static bool convert(const Field& field, Value& value, Context& context) {
    const std::string_view text = value.text();
    if (text.empty() || text == "-") {
      value = Value();
      return true;
    }
    if (std::array<uint8_t, 16> address{}; field.type == "ip" && !text::parse_ip_address(text, address)) {
      context.fail("a value is not an IP address");
      return false;
    }
    const std::optional<Value> converted = convert_scalar(value, field.conversion, context);
    if (converted) value = *converted;
    return converted.has_value();
  }

  // Whether each output is a top-level field with a key of its own, so that they need not be compared.
  bool has_flat_fields() const {
    return std::ranges::all_of(fields_, [](const Field& field) {
      return !field.name_index && is_single_key(field.path) && field.path.keys()[0] == field.name;
    });
  }

  const text::Dissect pattern_{options_.pattern, options_.append_separator};
  const std::vector<Field> fields_{pattern_.outputs().begin(), pattern_.outputs().end()};
  const bool is_flat_ = has_flat_fields();
};

}  // namespace

constexpr InterceptorType dissect_interceptor = declare<DissectOptions, Dissect>(
    "Splits text at fixed delimiters, by a pattern such as `%{client} [%{time}] %{rest}`. It is faster than "
    "`grok`.");

}  // namespace rollway::interceptors

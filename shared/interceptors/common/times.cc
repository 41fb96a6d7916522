#include "shared/interceptors/common/times.h"

#include "shared/base/error.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

class ParseTime : public Interceptor {
 public:
  explicit ParseTime(const Json& options)
      : input_(FieldRef::or_body(options["field"])),
        target_(options["target"].text()),
        zone_(zone_of(options, "zone")),
        output_(options),
        keep_original_(options["keep_original"].flag()) {
    for (const Json& format : options["format"].items()) formats_.emplace_back(format.text());
    traits_.is_cacheable = input_.is_plain_field() && target_.is_plain_field();
  }

  Result apply(Event& event, Context& context) const override {
    const std::optional<Value> value = input_.get(event);
    if (!value || value->is_null()) return Result::kPass;
    for (const text::TimeFormat& format : formats_) {
      const std::optional<text::EpochTime> time =
          format.parse_exact(value->text(), zone_, context.batch.received);
      if (!time) continue;
      if (!keep_original_) input_.remove(event, context.arena);
      target_.set(event, output_.write(*time, context.arena), context.arena);
      return Result::kPass;
    }
    return context.fail("the text is not a time in any of the formats");
  }

 private:
  FieldRef input_;
  FieldRef target_;
  std::vector<text::TimeFormat> formats_;
  text::Zone zone_;
  TimeOutput output_;
  bool keep_original_;
};

void check_parse_time(const Json& options, const topology::Findings& findings) {
  for (const Json& format : options["format"].items()) {
    check_with(findings, "format", [&] { static_cast<void>(text::TimeFormat(format.text())); });
  }
  if (options["format"].items().empty()) findings.error("format", "this is empty; give at least one");
  check_with(findings, "zone", [&] { static_cast<void>(text::Zone(options["zone"].text())); });
  TimeOutput::check(options, findings);
}

}  // namespace

text::Zone zone_of(const Json& options, std::string_view key) {
  try {
    return text::Zone(options[key].text());
  } catch (const Error& error) {
    throw Error("{}: {}", key, error.what());
  }
}

topology::Option input_zone_option() {
  return {"zone", topology::Type::text(), "UTC",
          "Of times that give no offset, or only an abbreviation: a name such as `Europe/Paris`, an offset "
          "such as "
          "`+08:00`, or `local`."};
}

topology::Option TimeOutput::format_option(const char* usual) {
  return {"output_format", topology::Type::text(), usual,
          "How the time is written: `iso8601`, `unix`, `unix_ms`, `unix_us`, `unix_ns` or a pattern."};
}

topology::Option TimeOutput::zone_option() {
  return {"output_zone", topology::Type::text(), "UTC", "The zone that it is written in."};
}

void TimeOutput::check(const Json& options, const topology::Findings& findings) {
  check_with(findings, "output_format",
             [&] { static_cast<void>(text::TimeFormat(options["output_format"].text())); });
  check_with(findings, "output_zone", [&] { static_cast<void>(text::Zone(options["output_zone"].text())); });
}

InterceptorType parse_time_interceptor() {
  return {
      "parse_time",
      "Reads a time, by default to make it the event's own.",
      {
          input_option(),
          {"format", topology::Type::list(topology::Type::text()), "iso8601",
           "Tried in order: `iso8601`, `unix`, `unix_ms`, `unix_us`, `unix_ns`, or a pattern in Java's or "
           "strftime's letters."},
          input_zone_option(),
          {"target", topology::Type::new_field(), "@timestamp", "Where the time goes."},
          TimeOutput::format_option(),
          TimeOutput::zone_option(),
          keep_original_option(),
      },
      make<ParseTime>,
      check_parse_time};
}

}  // namespace rollway::interceptors

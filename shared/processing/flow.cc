// The interceptors that decide where an event goes, and leave it as it is.

#include "shared/processing/chain.h"
#include "shared/processing/registry.h"

namespace rollway {
namespace {

class RegexFilter : public Interceptor {
 public:
  explicit RegexFilter(const Json& options)
      : input_(Slot::or_body(options["field"])),
        regex_(options["regex"].text()),
        exclude_(options["exclude"].flag()) {
    traits_.is_uniform = input_.is_plain_field();
  }

  Verdict apply(Event& event, Context& context) const override {
    const std::optional<std::string_view> text = input_.text(event);
    const Regex::Result result = text ? context.matcher().first(regex_, *text) : Regex::Result::kNoMatch;
    if (result == Regex::Result::kLimit) return context.hit_limit(regex_.pattern());
    return (result == Regex::Result::kMatch) == exclude_ ? Verdict::kFilter : Verdict::kPass;
  }

 private:
  Slot input_;
  Regex regex_;
  bool exclude_;
};

class Drop : public Interceptor {
 public:
  explicit Drop(const Json&) { traits_.is_light = true; }

  Verdict apply(Event&, Context&) const override { return Verdict::kFilter; }
};

class If : public Interceptor {
 public:
  If(const Json& options, Assembly& assembly)
      : then_(options, "then", assembly), else_(options, "else", assembly) {
    traits_ = {.is_light = then_.is_light() && else_.is_light(), .is_branch = true};
  }

  Verdict apply(Event& event, Context& context) const override { return then_.apply(event, context); }
  Verdict otherwise(Event& event, Context& context) const override { return else_.apply(event, context); }

  void withhold(Event& event, Context& context) const override {
    then_.withhold(event, context);
    else_.withhold(event, context);
  }

 private:
  Chain then_;
  Chain else_;
};

void check_if(const Json& options, const Findings& findings) {
  if (!options.has("when")) findings.error("", R"(add "when": the condition that picks "then" or "else")");
}

}  // namespace

InterceptorType regex_filter_interceptor() {
  return {"regex_filter",
          "Keeps only the events in which a regex is found, or only the others.",
          {
              required("regex", type::regex(), "Looked for anywhere in the text."),
              {"exclude", type::flag(), false, "Whether matching events are the ones to filter out."},
              input_option(),
          },
          make<RegexFilter>};
}

InterceptorType drop_interceptor() {
  return {"drop", "Filters out the events that meet `when`, or all that reach it.", {}, make<Drop>};
}

InterceptorType if_interceptor() {
  const Type steps = type::list(type::component(ComponentKind::kInterceptor));
  return {"if",
          "Runs one list of interceptors or another, as `when` decides.",
          {
              {"then", steps, Json::list(), "For events that meet `when`."},
              {"else", steps, Json::list(), "For the others."},
          },
          make<If>,
          check_if};
}

}  // namespace rollway

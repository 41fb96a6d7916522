// The interceptors that decide where an event goes, and leave it as it is.

#include <algorithm>

#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

class RegexFilter : public Interceptor {
 public:
  explicit RegexFilter(const Json& options)
      : input_(FieldRef::or_body(options["field"])),
        regex_(options["regex"].text()),
        exclude_(options["exclude"].flag()) {
    traits_ = {.is_cacheable = input_.is_plain_field(), .is_filter = true};
  }

  Result apply(Event& event, Context& context) const override {
    text::Regex::Result result = text::Regex::Result::kNoMatch;
    if (input_.means_body(event)) {
      result = context.matcher().first(regex_, event.body);
    } else {
      input_.any_of(event, [&](const Value& value) { return search(value, result); });
    }
    if (result == text::Regex::Result::kLimit) return context.hit_limit(regex_.pattern());
    return (result == text::Regex::Result::kMatch) == exclude_ ? Result::kFilter : Result::kPass;
  }

 private:
  // Any item of a list may match. A limit stays in `result` unless one does.
  bool search(Value value, text::Regex::Result& result) const {
    if (!value.is_scalar())
      return std::ranges::any_of(value.items(), [&](Value item) { return search(item, result); });
    if (const text::Regex::Result own = regex_.search(value.text()); own != text::Regex::Result::kNoMatch)
      result = own;
    return result == text::Regex::Result::kMatch;
  }

  FieldRef input_;
  text::Regex regex_;
  bool exclude_;
};

class Drop : public Interceptor {
 public:
  explicit Drop(const Json&) { traits_ = {.is_light = true, .is_filter = true}; }

  Result apply(Event&, Context&) const override { return Result::kFilter; }
};

class If : public Interceptor {
 public:
  If(const Json& options, BuildContext& build)
      : then_(options, "then", build), else_(options, "else", build) {
    traits_ = {.is_light = then_.is_light() && else_.is_light(),
               .is_branch = true,
               .edits_body = true,
               .redacts = then_.redacts() || else_.redacts()};
  }

  Result apply(Event& event, Context& context) const override { return then_.apply(event, context); }
  Result otherwise(Event& event, Context& context) const override { return else_.apply(event, context); }

  const Chain* branch(bool holds) const override { return holds ? &then_ : &else_; }

  void fail_closed(Event& event, Context& context) const override {
    then_.fail_closed(event, context);
    else_.fail_closed(event, context);
  }

 private:
  Chain then_;
  Chain else_;
};

void check_if(const Json& options, const topology::Findings& findings) {
  if (!options.has("when")) findings.error("", R"(add "when": the condition that picks "then" or "else")");
}

}  // namespace

InterceptorType regex_filter_interceptor() {
  return {
      "regex_filter",
      "Keeps only the events in which a regex is found, or only the others.",
      {
          topology::required("regex", topology::Type::regex(), "Looked for anywhere in the text."),
          {"exclude", topology::Type::flag(), false, "Whether matching events are the ones to filter out."},
          input_option(),
      },
      make<RegexFilter>};
}

InterceptorType drop_interceptor() {
  return {"drop", "Filters out the events that meet `when`, or all that reach it.", {}, make<Drop>};
}

InterceptorType if_interceptor() {
  const auto steps = topology::Type::list(topology::Type::component(topology::ComponentKind::kInterceptor));
  return {"if",
          "Runs one list of interceptors or another, as `when` decides.",
          {
              {"then", steps, Json::list(), "For events that meet `when`."},
              {"else", steps, Json::list(), "For the others."},
          },
          make<If>,
          check_if};
}

}  // namespace rollway::interceptors

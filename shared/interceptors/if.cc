#include "shared/interceptors/common/chain.h"

namespace rollway::interceptors {
namespace {

auto steps_type() {
  return topology::Type::list(topology::Type::component(topology::ComponentKind::kInterceptor));
}

struct IfOptions : topology::Options {
  std::vector<Json> then = option("then", steps_type(), Json::list(), "For events that meet `when`.");
  std::vector<Json> otherwise = option("else", steps_type(), Json::list(), "For the others.");
};

class If : public Interceptor {
 public:
  If(const IfOptions& options, const BuildContext& build)
      : then_(options.then, "then", build), else_(options.otherwise, "else", build) {
    traits_ = {.is_light = then_.is_light() && else_.is_light(),
               .is_branch = true,
               .edits_body = true,
               .redacts = then_.redacts() || else_.redacts(),
               .makes_events = has_step_that(&Traits::makes_events),
               .is_serial = has_step_that(&Traits::is_serial)};
  }

  Result apply(Event& event, Context& context) const override { return then_.apply(event, context); }
  const Chain* branch(bool holds) const override { return holds ? &then_ : &else_; }

  void fail_closed(Event& event, Context& context) const override {
    then_.fail_closed(event, context);
    else_.fail_closed(event, context);
  }

 private:
  bool has_step_that(bool Traits::* trait) const {
    return then_.has_step_that(trait) || else_.has_step_that(trait);
  }

  Chain then_;
  Chain else_;
};

// `when` is an option of every step, so IfOptions cannot check it.
topology::Declaration declare_if(topology::ComponentKind kind, const char* help) {
  topology::Declaration declaration = topology::declare<IfOptions>(kind, help);
  declaration.check = [](const Json& options, const topology::Findings& findings) {
    if (!topology::read_options<StepOptions>(options).when)
      findings.error("", R"(add "when": the condition that picks "then" or "else")");
  };
  return declaration;
}

}  // namespace

constexpr InterceptorType if_interceptor{"Runs one list of interceptors or another, as `when` decides.",
                                         declare_if, make<IfOptions, If>};

}  // namespace rollway::interceptors

#include "shared/interceptors/common/registry.h"

#include "shared/interceptors/common/chain.h"

namespace rollway::interceptors {

#define ROLLWAY_INTERCEPTOR(name) InterceptorType name##_interceptor();
#include "shared/interceptors/interceptors.def"

namespace {

constexpr std::pair<std::string_view, InterceptorType (*)()> kTypes[] = {
#define ROLLWAY_INTERCEPTOR(name) {#name, name##_interceptor},
#include "shared/interceptors/interceptors.def"  // NOLINT(readability-duplicate-include)
};

}  // namespace

void declare_interceptors(topology::Catalog& catalog) {
  catalog.add_common(topology::declare<StepOptions>(topology::ComponentKind::kInterceptor));
  for (const auto& [name, type] : kTypes) {
    topology::Declaration declaration = type().declaration;
    declaration.type = name;
    catalog.add(std::move(declaration));
  }
}

std::unique_ptr<Interceptor> make_interceptor(const Json& options, BuildContext& build) {
  const auto* found =
      std::ranges::find(kTypes, topology::type_of(options), [](const auto& entry) { return entry.first; });
  ROLLWAY_CHECK(found != std::end(kTypes));
  return found->second().make(options, build);
}

}  // namespace rollway::interceptors

#include "shared/interceptors/common/registry.h"

#include <algorithm>

#include "shared/interceptors/common/chain.h"

namespace rollway::interceptors {
namespace {

constexpr std::pair<std::string_view, const InterceptorType*> kTypes[] = {
#define ROLLWAY_INTERCEPTOR(name) {#name, &name##_interceptor},
#include "shared/interceptors/interceptors.def"
};

}  // namespace

void declare_interceptors(topology::Catalog& catalog) {
  catalog.add_common(topology::declare<StepOptions>(topology::ComponentKind::kInterceptor));
  for (const auto& [name, type] : kTypes) {
    topology::Declaration declaration = type->declare(topology::ComponentKind::kInterceptor, type->help);
    declaration.type = name;
    catalog.add(std::move(declaration));
  }
}

std::unique_ptr<Interceptor> make_interceptor(const Json& options, const BuildContext& build) {
  const auto* found =
      std::ranges::find(kTypes, topology::type_of(options), [](auto entry) { return entry.first; });
  ROLLWAY_CHECK(found != std::end(kTypes));
  return found->second->make(options, build);
}

}  // namespace rollway::interceptors

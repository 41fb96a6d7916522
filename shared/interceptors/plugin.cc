#include "shared/plugin/plugin.h"

#include <fmt/core.h>

#include "shared/base/text.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

class PluginInterceptor : public Interceptor {
 public:
  PluginInterceptor(const Json& options, const BuildContext& build)
      : plugin_(plugin::Plugin::Role::kInterceptor, build.host_info.plugin_dir, options["name"].text(),
                options["options"]) {}

  Result apply(Event& event, Context& context) const override {
    const plugin::Plugin::Result result = plugin_.intercept(event, context.arena, context.json);
    if (result.failure != nullptr) return context.fail(result.failure);
    return result.is_filtered ? Result::kFilter : Result::kPass;
  }

 private:
  plugin::Plugin plugin_;
};

void check_plugin(const Json& options, const topology::Findings& findings) {
  if (!is_name(options["name"].text())) {
    findings.error("name", fmt::format("a plugin has a name, not a path; {}", kNameRule));
  }
}

}  // namespace

InterceptorType plugin_interceptor() {
  return {
      "plugin",
      "An interceptor from the node's `--plugin-dir`.",
      {
          topology::required("name", topology::Type::text(), "The plugin's name: its file's, without `.so`."),
          {"options", topology::Type::map(topology::Type::any()), Json::object(), "For the plugin."},
      },
      make<PluginInterceptor>,
      check_plugin};
}

}  // namespace rollway::interceptors

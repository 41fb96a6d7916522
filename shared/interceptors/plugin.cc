#include "shared/plugin/plugin.h"

#include <fmt/core.h>

#include "shared/base/text.h"
#include "shared/interceptors/registry.h"
#include "shared/processing/chain.h"

namespace rollway {
namespace {

class PluginInterceptor : public Interceptor {
 public:
  PluginInterceptor(const Json& options, const Assembly& assembly)
      : plugin_(Plugin::Role::kInterceptor, assembly.surroundings.plugin_dir, options["name"].text(),
                options["options"]) {}

  Verdict apply(Event& event, Context& context) const override {
    const Plugin::Result result = plugin_.intercept(event, context.arena, context.json);
    if (result.failure != nullptr) return context.fail(result.failure);
    return result.is_filtered ? Verdict::kFilter : Verdict::kPass;
  }

 private:
  Plugin plugin_;
};

void check_plugin(const Json& options, const Findings& findings) {
  if (!is_name(options["name"].text())) {
    findings.error("name", fmt::format("a plugin has a name, not a path; {}", kNameRule));
  }
}

}  // namespace

InterceptorType plugin_interceptor() {
  return {"plugin",
          "An interceptor from the node's `--plugin-dir`.",
          {
              required("name", type::text(), "The plugin's name: its file's, without `.so`."),
              {"options", type::map(type::any()), Json::object(), "For the plugin."},
          },
          make<PluginInterceptor>,
          check_plugin};
}

}  // namespace rollway

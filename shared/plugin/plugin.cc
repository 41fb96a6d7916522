#include "shared/plugin/plugin.h"

#include <dlfcn.h>

#include <algorithm>

#include "shared/base/error.h"
#include "shared/base/file.h"
#include "shared/base/text.h"
#include "shared/plugin/host.h"

namespace rollway::plugin {
namespace {

struct Unloader {
  void operator()(void* library) const { ::dlclose(library); }
};
using Library = std::unique_ptr<void, Unloader>;
using Functions = struct rollway_plugin;

constexpr std::string_view kSuffix = ".so";

Library load(const std::string& folder, const std::string& name) {
  if (!is_name(name)) throw Error("{} is not a plugin's name; {}", quote(name), kNameRule).at("name");
  if (folder.empty()) {
    throw Error("cannot load the plugin {}: plugins load only from --plugin-dir, and none was given",
                quote(name))
        .at("name");
  }
  const std::string path = fmt::format("{}/{}{}", folder, name, kSuffix);
  if (!file_exists(path)) {
    std::vector<std::string> others;
    for (const std::string& file : list_folder(folder)) {
      if (file.ends_with(kSuffix)) others.push_back(file.substr(0, file.size() - kSuffix.size()));
    }
    throw Error("there is no plugin {}; {}", printable(path),
                others.empty() ? "install it there" : suggest(name, others))
        .at("name");
  }
  Library library(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library) throw Error("cannot load the plugin {}: {}", quote(name), printable(::dlerror())).at("name");
  return library;
}

const Functions& functions_of(const Library& library, Plugin::Role role, const std::string& name) {
  const auto* functions = static_cast<const Functions*>(::dlsym(library.get(), "rollway_plugin"));
  if (functions == nullptr || functions->version == 0) {
    throw Error("{} is not a plugin: it must define rollway_plugin, with its version", quote(name))
        .at("name");
  }
  if (functions->version > ROLLWAY_PLUGIN_VERSION) {
    throw Error(
        "name: the plugin {} was built for version {} of the interface, but this program has version {}; "
        "upgrade Rollway, or build the plugin with this program's rollway_plugin.h",
        quote(name), functions->version, ROLLWAY_PLUGIN_VERSION);
  }
  if (role == Plugin::Role::kInterceptor && functions->intercept == nullptr) {
    throw Error("the plugin {} is not an interceptor", quote(name)).at("name");
  }
  if (role == Plugin::Role::kDeserializer && functions->deserialize == nullptr) {
    throw Error("the plugin {} is not a deserializer", quote(name)).at("name");
  }
  return *functions;
}

}  // namespace

struct Plugin::Instance {
  Instance(Role role, const std::string& folder, const std::string& name)
      : name(name), library(load(folder, name)), functions(functions_of(library, role, name)) {}
  ~Instance() {
    if (state != nullptr && functions.destroy != nullptr) functions.destroy(state);
  }

  void create(const Json& options) {
    Arena arena;
    codec::JsonReader json;
    rollway_call::Setup setup{options, fields};
    rollway_call call{arena, json, &setup};
    const char* failure =
        functions.create != nullptr ? functions.create(&plugin_host(), &call, &state) : nullptr;
    if (failure != nullptr) setup.error = printable(failure);
    if (setup.error) throw Error("the plugin {} refused them: {}", quote(name), *setup.error).at("options");
    for (const JsonMember& option : options.members()) {
      if (std::find(setup.asked.begin(), setup.asked.end(), option.key) != setup.asked.end()) continue;
      throw Error("the plugin {} has no option {}; {}", quote(name), quote(option.key),
                  setup.asked.empty() ? "remove it" : suggest(option.key, setup.asked))
          .at("options");
    }
  }

  std::string name;
  Library library;
  const Functions& functions;
  std::deque<rollway_field> fields;
  void* state = nullptr;
};

Plugin::Plugin(Role role, const std::string& folder, const std::string& name, const Json& options) {
  auto instance = std::make_shared<Instance>(role, folder, name);
  instance->create(options);
  instance_ = std::move(instance);
}

Plugin::Result Plugin::intercept(Event& event, Arena& arena, codec::JsonReader& json) const {
  rollway_call call{.arena = arena, .json = json, .event = &event};
  const char* failure = instance_->functions.intercept(instance_->state, &call);
  return {call.is_filtered, failure};
}

size_t Plugin::deserialize(std::string_view bytes, uint64_t offset, bool at_end, Batch& batch) const {
  thread_local codec::JsonReader json;
  rollway_call call{.arena = batch.arena, .json = json, .emitted = &batch.events};
  size_t used = 0;
  const char* failure = instance_->functions.deserialize(
      instance_->state, &call, {bytes.data(), bytes.size()}, offset, at_end ? 1 : 0, &used);
  if (failure != nullptr) throw Error("the plugin {} says: {}", quote(instance_->name), printable(failure));
  return used;
}

}  // namespace rollway::plugin

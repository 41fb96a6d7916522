#include "shared/base/clip.h"
#include "shared/base/hash.h"
#include "shared/enrichment/user_agent_cache.h"
#include "shared/interceptors/common/shared_data.h"
#include "shared/interceptors/common/value_parser.h"

namespace rollway::interceptors {
namespace {

using enrichment::UserAgent;
using enrichment::UserAgentCache;
using enrichment::UserAgentRules;

struct UserAgentOptions : topology::Options {
  std::string file = required("file", Type::watched_file(),
                              "uap-core's `regexes.yaml` on the node. It is read again when it changes.");
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = option("target", new_field_type(), "user_agent", "Where the result goes.");
  int64_t cache_size = option("cache_size", Type::size(0, int64_t{1} << 30), "4MiB",
                              "The memory for recent results. Steps with the same rules and size share it.");
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);
};

// With the names of the Elastic Common Schema. It copies the texts, since the cache may drop them.
Value fields_of(const UserAgent& agent, Context& context) {
  Arena& arena = context.arena;
  const auto part = [&](UserAgent::Part which) { return arena.copy(agent.parts[which]); };
  const std::string& os_name = agent.parts[UserAgent::kOsName];
  const std::string& os_version = agent.parts[UserAgent::kOsVersion];
  ObjectBuilder os;
  os.add("name", part(UserAgent::kOsName));
  os.add("version", part(UserAgent::kOsVersion));
  if (!os_version.empty())
    os.add("full", arena.copy(context.text.assign(os_name).append(" ").append(os_version)));
  ObjectBuilder device;
  device.add("name", part(UserAgent::kDeviceName));
  device.add("brand", part(UserAgent::kDeviceBrand));
  device.add("model", part(UserAgent::kDeviceModel));
  ObjectBuilder object;
  object.add("name", part(UserAgent::kName));
  object.add("version", part(UserAgent::kVersion));
  object.add("os", os.finish(arena));
  object.add("device", device.finish(arena));
  return object.finish(arena);
}

class UserAgentParser : public ValueParser<UserAgentOptions> {
 public:
  [[gnu::cold]] UserAgentParser(UserAgentOptions options, const BuildContext& build)
      : ValueParser(std::move(options), "original") {
    const std::string yaml = in_option("file", [&] { return build.host_info.read_file(options_.file); });
    const std::string key = std::to_string(checksum(yaml));
    try {
      rules_ = shared_data<UserAgentRules>(key, yaml);
    } catch (const Error& error) {
      throw Error("{}: {}", printable(options_.file), error.what()).at("file");
    }
    cache_ = shared_data<UserAgentCache>(fmt::format("{} {}", key, options_.cache_size), options_.cache_size);
  }

 private:
  Result describe(std::string_view text, Value& parsed, Context& context) const override {
    const std::string_view header = clip(text, UserAgentRules::kMaxHeaderSize);
    std::shared_ptr<const UserAgent> agent = cache_->find(header);
    if (!agent) {
      std::optional<UserAgent> found = rules_->parse(header);
      if (!found) return context.hit_limit(options_.file);
      agent = std::make_shared<const UserAgent>(std::move(*found));
      cache_->add(header, agent);
    }
    parsed = fields_of(*agent, context);
    return Result::kPass;
  }

  std::shared_ptr<const UserAgentRules> rules_;
  std::shared_ptr<UserAgentCache> cache_;
};

}  // namespace

constexpr InterceptorType user_agent_interceptor = declare<UserAgentOptions, UserAgentParser>(
    "Finds the browser, the operating system and the device in a `User-Agent` header, by uap-core's rules.");

}  // namespace rollway::interceptors

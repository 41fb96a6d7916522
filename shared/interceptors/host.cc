#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

struct HostOptions : topology::Options {
  FieldRef field = option("field", new_field_type(), "host.name", "Where it goes.");
  bool use_ip = option("use_ip", Type::flag(), false, "Whether to give an IP address in place of the name.");
  bool preserve_existing = preserve_option(*this);
};

// The address of the first interface that is up and is not loopback. Unlike a DNS lookup, this cannot block.
std::string own_address() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw system_error("cannot list", "the network interfaces").at("use_ip");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      std::array<char, NI_MAXHOST> text{};
      if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == family &&
          (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
          ::getnameinfo(entry->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                        text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
        return text.data();
      }
    }
  }
  return "127.0.0.1";
}

class Host : public Interceptor {
 public:
  Host(HostOptions options, const BuildContext& build)
      : options_(std::move(options)), host_(options_.use_ip ? own_address() : build.host_info.host_name) {
    traits_ = {.is_light = true, .is_cacheable = options_.field.is_plain_field()};
  }

  Result apply(Event& event, Context& context) const override {
    if (!options_.preserve_existing || !options_.field.get(event))
      options_.field.set(event, Value::of_text(host_), context.arena);
    return Result::kPass;
  }

 private:
  HostOptions options_;
  std::string host_;
};

}  // namespace

constexpr InterceptorType host_interceptor =
    declare<HostOptions, Host>("Adds the name or the address of this machine.");

}  // namespace rollway::interceptors

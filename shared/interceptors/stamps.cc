// The interceptors that add what does not come from the event: constants, the host and the time.

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "shared/base/error.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/registry.h"
#include "shared/interceptors/common/times.h"

namespace rollway::interceptors {
namespace {

// Sets fields that are the same for every event.
class Constants : public Interceptor {
 public:
  Constants(const Json& fields, bool preserve) : preserve_(preserve) {
    traits_ = {.is_light = true, .is_cacheable = true};
    for (const JsonMember& field : fields.members()) add(field.key, field.value);
  }

  Result apply(Event& event, Context& context) const override {
    for (const auto& [field, value] : constants_) {
      if (!preserve_ || !field.get(event)) field.set(event, value, context.arena);
    }
    return Result::kPass;
  }

 private:
  // An object is set leaf by leaf, so that it merges with one that the event has.
  void add(const std::string& name, const Json& value) {
    for (const JsonMember& member : value.members()) add(name + "." + escape_key(member.key), member.value);
    if (!value.members().empty()) return;
    constants_.emplace_back(FieldRef(name), Value::of_json(value, values_));
    if (!constants_.back().first.is_plain_field()) traits_.is_cacheable = false;
  }

  Arena values_;
  std::vector<std::pair<FieldRef, Value>> constants_;
  bool preserve_;
};

std::unique_ptr<Interceptor> make_static(const Json& options, BuildContext&) {
  try {
    return std::make_unique<Constants>(options["fields"], options["preserve_existing"].flag());
  } catch (const Error& error) {
    throw error.at("fields");
  }
}

// Of the first interface that is up and is not loopback. Unlike a lookup of the name, this cannot block.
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

std::unique_ptr<Interceptor> make_host(const Json& options, BuildContext& build) {
  const std::string host = options["use_ip"].flag() ? own_address() : build.host_info.host_name;
  return std::make_unique<Constants>(Json::object({{options["field"].text(), host}}),
                                     options["preserve_existing"].flag());
}

class Timestamp : public Interceptor {
 public:
  explicit Timestamp(const Json& options)
      : target_(options["field"].text()), output_(options), preserve_(options["preserve_existing"].flag()) {
    traits_ = {.is_light = true, .is_cacheable = target_.is_plain_field()};
  }

  Result apply(Event& event, Context& context) const override {
    if (preserve_ && target_.get(event)) return Result::kPass;
    target_.set(event, output_.write(text::EpochTime{context.batch.received}, context.arena), context.arena);
    return Result::kPass;
  }

 private:
  FieldRef target_;
  TimeOutput output_;
  bool preserve_;
};

}  // namespace

InterceptorType static_interceptor() {
  return {"static",
          "Sets fields to constants.",
          {
              topology::required("fields",
                                 topology::Type::map(topology::Type::any(), topology::Type::new_field()),
                                 "The fields and their values, of any JSON type."),
              preserve_option(),
          },
          make_static};
}

InterceptorType host_interceptor() {
  return {
      "host",
      "Adds the name or the address of this machine.",
      {
          {"field", topology::Type::new_field(), "host.name", "Where it goes."},
          {"use_ip", topology::Type::flag(), false, "Whether to give an IP address in place of the name."},
          preserve_option(),
      },
      make_host};
}

InterceptorType timestamp_interceptor() {
  return {"timestamp",
          "Adds the time at which the event was received.",
          {
              {"field", topology::Type::new_field(), "@timestamp", "Where it goes."},
              TimeOutput::format_option(),
              TimeOutput::zone_option(),
              preserve_option(),
          },
          make<Timestamp>,
          TimeOutput::check};
}

}  // namespace rollway::interceptors

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shared/interceptors/common/interceptor.h"
#include "shared/topology/options.h"

// Lets a struct of options hold a FieldRef. An option that is not given names the body.
template <>
inline rollway::interceptors::FieldRef rollway::from_json(const Json& json) {
  return interceptors::FieldRef(json.is_null() ? interceptors::kBodyName : json.text());
}

// How an interceptor declares itself, and the options that several share.
namespace rollway::interceptors {

struct StepStats;

// What an interceptor may need while it is built.
struct BuildContext {
  // The key in HostInfo::states for the step that is being built. `identity` is those of its options whose
  // change makes its state useless. Steps that are equal in that are told apart by their order.
  std::string state_key(std::string_view identity) const;

  const HostInfo& host_info;
  std::deque<StepStats>& all_stats;  // of all the steps of its source
  std::string path;                  // of the interceptor being built, with a dot after it
};

struct InterceptorType {
  const char* help;
  topology::Declaration (*declare)(topology::ComponentKind kind, const char* help);
  std::unique_ptr<Interceptor> (*make)(const Json& options, const BuildContext& build);
};

#define ROLLWAY_INTERCEPTOR(name) extern const InterceptorType name##_interceptor;
#include "shared/interceptors/interceptors.def"

// `Class` is constructed from `T`, its struct of options, and from the BuildContext if it needs that.
template <typename T, typename Class>
std::unique_ptr<Interceptor> make(const Json& options, [[maybe_unused]] const BuildContext& build) {
  if constexpr (std::is_constructible_v<Class, T>) {
    return std::make_unique<Class>(topology::read_options<T>(options));
  } else {
    return std::make_unique<Class>(topology::read_options<T>(options), build);
  }
}

template <typename T, typename Class>
constexpr InterceptorType declare(const char* help) {
  return {help, topology::declare<T>, make<T, Class>};
}

// Type::field() and Type::new_field(), read as a FieldRef.
inline topology::TypeOf<FieldRef> field_type() { return {topology::Type::field()}; }
inline topology::TypeOf<FieldRef> new_field_type() { return {topology::Type::new_field()}; }

inline FieldRef input_option(const topology::Options& owner) {
  return owner.option("field", field_type(), Json(), "The field to read, in place of the body.");
}

inline bool keep_original_option(const topology::Options& owner) {
  return owner.option("keep_original", topology::Type::flag(), true,
                      "Whether the text stays in the event once it has been read.");
}

inline bool preserve_option(const topology::Options& owner, bool fallback = false) {
  return owner.option("preserve_existing", topology::Type::flag(), fallback,
                      "Whether a value that the event already has stays.");
}

template <typename T>
std::span<const T> or_empty(const std::optional<std::vector<T>>& list) {
  return list ? std::span<const T>(*list) : std::span<const T>();
}

// Reports an error against the option `key` if `text` is not a valid T, such as a time zone.
template <typename T>
void check_valid(const topology::Findings& findings, std::string_view key, std::string_view text) {
  findings.check(key, [text] { static_cast<void>(T(text)); });
}

}  // namespace rollway::interceptors

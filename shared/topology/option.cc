#include "shared/topology/option.h"

namespace rollway::topology {

Option::Option(std::string name, Type type, std::string help)
    : Option(std::move(name), std::move(type), Json(), std::move(help)) {}

Option::Option(std::string name, Type type, Json fallback, std::string help)
    : name(std::move(name)), type(std::move(type)), fallback(std::move(fallback)), help(std::move(help)) {}

Option required(std::string name, Type type, std::string help) {
  Option option(std::move(name), std::move(type), std::move(help));
  option.is_required = true;
  return option;
}

namespace type {

using enum Type::Form;

Type any() { return {kAny}; }
Type flag() { return {kFlag}; }
Type integer(int64_t lowest, int64_t highest) { return {kInteger, lowest, highest}; }
Type number() { return {kNumber}; }
Type size(int64_t lowest, int64_t highest) { return {kSize, lowest, highest}; }
Type duration(Millis lowest) { return {kDuration, lowest.count()}; }
Type text() { return {kText}; }
Type choice(std::vector<std::string> choices) { return {.form = kChoice, .choices = std::move(choices)}; }
Type regex() { return {kRegex}; }
Type event_template() { return {kTemplate}; }
Type address() { return {kAddress}; }
Type field() { return {kField}; }
Type new_field() { return {kNewField}; }
Type path() { return {kPath}; }
Type watched_file() { return {kWatchedFile}; }
Type channel_name() { return {kChannelName}; }
Type sink_name() { return {kSinkName}; }
Type list(Type element) { return {.form = kList, .element = std::make_shared<Type>(std::move(element))}; }

Type map(Type element, Type keys) {
  return {.form = kMap,
          .keys = std::make_shared<Type>(std::move(keys)),
          .element = std::make_shared<Type>(std::move(element))};
}

Type object(std::string name, std::vector<Option> (*members)()) {
  return {.form = kObject, .members = members, .name = std::move(name)};
}

Type component(ComponentKind kind) { return {.form = kComponent, .kind = kind}; }

}  // namespace type
}  // namespace rollway::topology

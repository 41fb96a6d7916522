#include "shared/topology/options.h"

namespace rollway::topology {

const Json& Options::visit(const char* key, const Type& type, const Json& fallback, const char* help,
                           bool is_required) const {
  static const Json kNull;
  if (declared_ != nullptr) declared_->push_back({key, type, fallback, help, is_required});
  return values_ != nullptr ? (*values_)[key] : kNull;
}

using enum Type::Form;

TypeOf<Json> Type::any() { return {{kAny}}; }
TypeOf<bool> Type::flag() { return {{kFlag}}; }
TypeOf<int64_t> Type::integer(int64_t lowest, int64_t highest) { return {{kInteger, lowest, highest}}; }
TypeOf<double> Type::number() { return {{kNumber}}; }
TypeOf<int64_t> Type::size(int64_t lowest, int64_t highest) { return {{kSize, lowest, highest}}; }
TypeOf<Millis> Type::duration(Millis lowest) { return {{kDuration, lowest.count()}}; }
TypeOf<std::string> Type::text() { return {{kText}}; }
TypeOf<std::string> Type::regex() { return {{kRegex}}; }
TypeOf<std::string> Type::event_template() { return {{kTemplate}}; }
TypeOf<std::string> Type::expression() { return {{kExpression}}; }
TypeOf<std::string> Type::address() { return {{kAddress}}; }
TypeOf<std::string> Type::field() { return {{kField}}; }
TypeOf<std::string> Type::new_field() { return {{kNewField}}; }
TypeOf<std::string> Type::path() { return {{kPath}}; }
TypeOf<std::string> Type::watched_file() { return {{kWatchedFile}}; }
TypeOf<std::string> Type::large_file() { return {{kLargeFile}}; }
TypeOf<std::string> Type::channel_name() { return {{kChannelName}}; }
TypeOf<std::string> Type::sink_name() { return {{kSinkName}}; }
TypeOf<Json> Type::component(ComponentKind kind) { return {{.form = kComponent, .kind = kind}}; }

}  // namespace rollway::topology

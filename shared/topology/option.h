#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "shared/json/json.h"

namespace rollway::topology {

enum class ComponentKind { kSource, kDeserializer, kInterceptor, kSelector, kChannel, kSink, kSinkGroup };

struct Option;

// What an option's value may be. Validation, the JSON Schema and the reference page all read this.
// Make one with the functions in namespace `type`.
struct Type {
  enum class Form {
    kAny,
    kFlag,
    kInteger,
    kNumber,
    kSize,
    kDuration,
    kText,
    kChoice,
    kRegex,
    kTemplate,
    kAddress,
    kField,
    kNewField,
    kPath,
    kWatchedFile,
    kChannelName,
    kSinkName,
    kList,
    kMap,
    kObject,
    kComponent,
  };

  Form form = Form::kAny;
  int64_t lowest = 0;
  int64_t highest = std::numeric_limits<int64_t>::max();
  std::vector<std::string> choices;
  std::shared_ptr<const Type> keys;
  std::shared_ptr<const Type> element;
  // An object's options. A function, so that a type can contain itself.
  std::vector<Option> (*members)() = nullptr;
  // An object's name in the schema and the reference.
  std::string name;
  ComponentKind kind = ComponentKind::kSource;
};

// One key of a component. Components read their *normalised* options: defaults are filled in, sizes are
// integers of bytes, durations integers of milliseconds, and an absent option with no default is null.
struct Option {
  // Optional, with no default.
  Option(std::string name, Type type, std::string help);
  // The default is written as a user would write it: "4MiB", true, 3, Json::object().
  Option(std::string name, Type type, Json fallback, std::string help);

  std::string name;
  Type type;
  Json fallback;
  std::string help;
  bool is_required = false;
};

// An option that must be given; a list or a map must also not be empty.
Option required(std::string name, Type type, std::string help);

namespace type {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

Type any();
Type flag();
Type integer(int64_t lowest = 0, int64_t highest = kUnlimited);
Type number();
Type size(int64_t lowest = 0, int64_t highest = kUnlimited);
Type duration(Millis lowest = 0ms);
Type text();
Type choice(std::vector<std::string> choices);
Type regex();
Type event_template();
Type address();
// A field that the component reads, and one that it writes. Fields written in vain draw a warning.
Type field();
Type new_field();
// A file, a folder or a glob on the node. The component must pass what it opens to Permissions.
Type path();
// A small file read when the component is built, such as a certificate. The node checks its permission,
// watches it, and builds the component again when its content changes.
Type watched_file();
Type channel_name();
Type sink_name();
// A lone value is taken for a list of one.
Type list(Type element);
Type map(Type element, Type keys = text());
Type object(std::string name, std::vector<Option> (*members)());
// {"type": ..., options} for a component of that kind.
Type component(ComponentKind kind);

}  // namespace type
}  // namespace rollway::topology

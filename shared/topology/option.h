#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "shared/json/json.h"

namespace rollway::topology {

enum class ComponentKind { kSource, kDeserializer, kInterceptor, kSelector, kChannel, kSink, kSinkGroup };

// The members of a JSON object, in the order in which they were written.
template <typename T>
using Entries = std::vector<std::pair<std::string, T>>;

struct Option;
template <typename T>
struct TypeOf;

// What an option's value may be. Validation, the JSON Schema and the reference page all read this.
struct Type {
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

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
    kExpression,
    kAddress,
    kField,
    kNewField,
    kPath,
    kWatchedFile,
    kLargeFile,
    kChannelName,
    kSinkName,
    kList,
    kMap,
    kObject,
    kComponent,
  };

  static TypeOf<Json> any();
  static TypeOf<bool> flag();
  static TypeOf<int64_t> integer(int64_t lowest = 0, int64_t highest = kUnlimited);
  static TypeOf<double> number();
  static TypeOf<int64_t> size(int64_t lowest = 0, int64_t highest = kUnlimited);
  static TypeOf<Millis> duration(Millis lowest = 0ms);
  static TypeOf<std::string> text();
  static TypeOf<std::string> regex();
  static TypeOf<std::string> event_template();
  static TypeOf<std::string> expression();
  static TypeOf<std::string> address();
  // A field that the component reads, and one that it writes. A field that nothing uses draws a warning.
  static TypeOf<std::string> field();
  static TypeOf<std::string> new_field();
  // A file, a folder or a glob on the node. The component must pass what it opens to Permissions.
  static TypeOf<std::string> path();
  // A small file that is read when the component is built, such as a certificate. The node checks its
  // permission, watches it, and builds the component again when its content changes.
  static TypeOf<std::string> watched_file();
  // The same for a file that is too large to read whole. Its size and its times tell when it has changed.
  static TypeOf<std::string> large_file();
  static TypeOf<std::string> channel_name();
  static TypeOf<std::string> sink_name();
  // {"type": ..., options} for a component of that kind, in normal form.
  static TypeOf<Json> component(ComponentKind kind);

  // With an enum as `T`, `choices` names its enumerators, in their order.
  template <typename T = std::string>
  static TypeOf<T> choice(const std::vector<std::string>& choices) {
    return {{.form = Form::kChoice, .choices = choices}};
  }
  // A single value is taken for a list of one.
  template <typename T>
  static TypeOf<std::vector<T>> list(const TypeOf<T>& element) {
    return {{.form = Form::kList, .element = std::make_shared<Type>(element)}};
  }
  template <typename T>
  static TypeOf<Entries<T>> map(const TypeOf<T>& element, const Type& keys);
  template <typename T>
  static TypeOf<Entries<T>> map(const TypeOf<T>& element);
  // `T` is a struct of options. `name` is the object's name in the schema and the reference.
  template <typename T>
  static TypeOf<T> object(const char* name);

  Form form = Form::kAny;
  int64_t lowest = 0;
  int64_t highest = kUnlimited;
  std::vector<std::string> choices;
  std::shared_ptr<const Type> keys;
  std::shared_ptr<const Type> element;
  // An object's options. A function, so that a type can contain itself.
  std::vector<Option> (*members)() = nullptr;
  // If set, text of this type may stand in place of the object.
  std::shared_ptr<const Type> text_form;
  std::string name;
  ComponentKind kind = ComponentKind::kSource;
  // A further rule for text, which throws Error. Unlike a component's check, it also runs if another option
  // holds a reference.
  void (*check)(std::string_view text) = nullptr;
};

// A Type whose values are read as T.
template <typename T>
struct TypeOf : Type {
  TypeOf checked(void (*rule)(std::string_view text)) const {
    TypeOf type = *this;
    type.check = rule;
    return type;
  }
};

template <typename T>
TypeOf<Entries<T>> Type::map(const TypeOf<T>& element, const Type& keys) {
  return {
      {.form = Form::kMap, .keys = std::make_shared<Type>(keys), .element = std::make_shared<Type>(element)}};
}

template <typename T>
TypeOf<Entries<T>> Type::map(const TypeOf<T>& element) {
  return map(element, text());
}

// One key of a component, as validation and the documents see it. A struct of Options makes these.
struct Option {
  std::string name;
  Type type;
  Json fallback;  // the default as a user would write it, or null
  std::string help;
  bool is_required = false;
};

}  // namespace rollway::topology

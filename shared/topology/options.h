#pragma once

#include <algorithm>
#include <optional>

#include "shared/base/error.h"
#include "shared/json/record.h"
#include "shared/topology/catalog.h"

namespace rollway::topology {

// The base of a component's options. The struct is their one declaration: each member's initialiser gives
// its key, type, default and help.
//
//   struct FileOptions : topology::Options {
//     static constexpr std::string_view kType = "file";
//     static constexpr const char* kHelp = "Writes events to a file.";
//     std::string path = required("path", Type::event_template(), "The file.");
//     int64_t keep = option("keep", Type::integer(1), 10, "How many files to keep.");
//     std::optional<Millis> roll = option("roll", Type::duration(1s), "How often to start a new one.");
//     void check(const topology::Findings& findings) const;  // optional: rules that span options
//   };
//
// declare() runs the initialisers to list the options for the catalog, and read_options() runs them to read
// the values. Options that several components share are a member of another such struct, written as
// `ListenerOptions listener{*this};`. Their keys stand beside the component's own.
class Options {
 public:
  using Type = topology::Type;

  explicit Options(const Json& normalised) : values_(&normalised) {}
  explicit Options(std::vector<Option>& declared) : declared_(&declared) {}
  Options() = default;

  // A list or a map must also not be empty.
  template <typename T>
  T required(const char* key, const TypeOf<T>& type, const char* help) const {
    return read<T>(visit(key, type, {}, help, true), type);
  }
  // The default is written as a user would write it: "4MiB", true, 3, Json::object().
  template <typename T>
  T option(const char* key, const TypeOf<T>& type, const Json& fallback, const char* help) const {
    return read<T>(visit(key, type, fallback, help), type);
  }
  template <typename T>
  std::optional<T> option(const char* key, const TypeOf<T>& type, const char* help) const {
    const Json& value = visit(key, type, {}, help);
    return value.is_null() ? std::nullopt : std::optional<T>(read<T>(value, type));
  }

 private:
  // Declares the option, or returns its value.
  const Json& visit(const char* key, const Type& type, const Json& fallback, const char* help,
                    bool is_required = false) const;

  template <typename T>
  static T read(const Json& value, const Type& type);

  // These are used only while the members are initialised.
  const Json* values_ = nullptr;
  std::vector<Option>* declared_ = nullptr;
};

// One copy of the initialisers serves every use, and is compiled for size.
template <typename T>
[[gnu::noinline, gnu::cold]] T run_initialisers(const Options& base) {
  return T{base};
}

// `normalised` is what validation makes of the options: defaults are filled in, sizes are in bytes and
// durations in milliseconds. A value that is still a ${...} reference reads as that text, or else as zero.
template <typename T>
T read_options(const Json& normalised) {
  return run_initialisers<T>(Options(normalised));
}

inline const std::string& type_of(const Json& component) { return component["type"].text(); }

// The options of a component, if it is of T's type.
template <typename T>
std::optional<T> read_options_if(const Json& component) {
  return type_of(component) == T::kType ? std::optional(read_options<T>(component)) : std::nullopt;
}

template <typename T>
std::vector<Option> list_options() {
  std::vector<Option> options;
  run_initialisers<T>(Options(options));
  return options;
}

// The catalog's entry for T. Without a kType, T has the options that all components of the kind take.
template <typename T>
Declaration declare(ComponentKind kind, const char* help = "") {
  Declaration declaration{kind, "", help, list_options<T>()};
  if constexpr (requires { T::kType; }) declaration.type = T::kType;
  if constexpr (requires { T::kCarriesFields; }) declaration.carries_fields = T::kCarriesFields;
  if constexpr (requires { &T::check; }) {
    declaration.check = [](const Json& options, const Findings& findings) {
      read_options<T>(options).check(findings);
    };
  }
  return declaration;
}

template <typename T>
TypeOf<T> Type::object(const char* name) {
  return {{.form = Form::kObject, .members = list_options<T>, .name = name}};
}

template <typename T>
[[gnu::cold]] T Options::read(const Json& value, const Type& type) {
  if constexpr (std::is_enum_v<T>) {
    const auto found = std::ranges::find(type.choices, value.text());
    return static_cast<T>(found == type.choices.end() ? 0 : found - type.choices.begin());
  } else if constexpr (std::is_base_of_v<Options, T>) {
    return read_options<T>(value);
  } else if constexpr (requires { typename T::value_type::second_type; }) {
    T entries;
    for (const JsonMember& member : value.members())
      entries.emplace_back(member.key,
                           read<typename T::value_type::second_type>(member.value, *type.element));
    return entries;
  } else if constexpr (requires(T list) { list.emplace_back(); }) {
    T list;
    for (const Json& item : value.items()) list.push_back(read<typename T::value_type>(item, *type.element));
    return list;
  } else {
    return from_json<T>(value);
  }
}

}  // namespace rollway::topology

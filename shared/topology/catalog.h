#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shared/topology/option.h"

namespace rollway::topology {

// Where a component's own check reports. `key` names the option at fault, with dots for nested ones;
// "" is the component itself. A message ends with the likely fix.
struct Findings {
  std::function<void(std::string_view key, std::string message)> error;
  std::function<void(std::string_view key, std::string message)> warning;
  // Tells of a field that the option makes although its type does not say so; "" is any field at all.
  std::function<void(std::string_view key, std::string field)> writes = nullptr;

  // Runs `attempt`, and reports an Error that it throws against the option `key`.
  void check(std::string_view key, const std::function<void()>& attempt) const;
};

// The one declaration of a component's type and options.
struct Declaration {
  ComponentKind kind;
  std::string type;
  std::string help;
  std::vector<Option> options;
  // Rules that span options. It gets them normalised, and runs only when each is valid by itself and
  // none holds an unresolved ${...}.
  std::function<void(const Json& options, const Findings& findings)> check = nullptr;
  // For a sink: whether it carries every field whatever its codec.
  bool carries_fields = false;
};

// The components that a topology may name.
class Catalog {
 public:
  void add(Declaration declaration);
  // Options that every component of a kind takes, and a rule that each must pass.
  void add_common(Declaration common);

  const Declaration* find(ComponentKind kind, std::string_view type) const;
  const Declaration& common(ComponentKind kind) const;
  std::vector<std::string> types(ComponentKind kind) const;
  // Its own options, then those common to its kind.
  std::vector<Option> options_of(const Declaration& declaration) const;
  const std::vector<Declaration>& all() const { return declarations_; }

 private:
  std::vector<Declaration> declarations_;
  std::map<ComponentKind, Declaration> common_;
};

// "source", "sink group"
std::string_view name_of(ComponentKind kind);

}  // namespace rollway::topology

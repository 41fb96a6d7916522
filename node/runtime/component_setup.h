#pragma once

#include <string>

#include "node/runtime/node.h"
#include "shared/topology/options.h"

namespace rollway {

// What the make() of a source or a sink is given. The options last only for that call. The rest outlives
// the component.
//
// A reload is prepare, commit, retire. make() is the prepare step: it runs while the old version still does,
// and checks and claims all that could fail. It throws Error, with Error::at() if an option is at fault, to
// reject the version. It must change nothing that destruction does not undo. After it, nothing throws.
template <typename Port>
class ComponentSetup {
 public:
  ComponentSetup(Node& node, const std::string& topology, const std::string& name, const Json& normalised,
                 Port& port)
      : node(node), topology(topology), name(name), port(port), normalised_(normalised) {}

  // `T` is the component's struct in shared/catalog, or the wiring that all components of its kind have.
  template <typename T>
  T options() const {
    if constexpr (requires { T::kType; }) ROLLWAY_CHECK(topology::type_of(normalised_) == T::kType);
    return topology::read_options<T>(normalised_);
  }

  Node& node;
  const std::string& topology;
  const std::string& name;
  Port& port;

 private:
  const Json& normalised_;
};

}  // namespace rollway

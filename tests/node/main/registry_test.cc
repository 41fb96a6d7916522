// The catalog, which validates topologies, and the factories, which run them, name the same components.
#include "node/main/registry.h"

#include <gtest/gtest.h>

#include "shared/catalog/builtin.h"

namespace rollway {
namespace {

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

std::vector<std::string> declared(topology::ComponentKind kind) {
  std::vector<std::string> types = catalog::builtin_catalog().types(kind);
  std::ranges::sort(types);
  return types;
}

TEST(Registry, EachDeclaredSourceAndSinkHasAFactoryOfItsName) {
  const Factories factories = builtin_factories();
  EXPECT_EQ(keys_of(factories.sources), declared(topology::ComponentKind::kSource));
  EXPECT_EQ(keys_of(factories.sinks), declared(topology::ComponentKind::kSink));
}

TEST(Registry, NoComponentDeclaresAKeyTwice) {
  const topology::Catalog catalog = catalog::builtin_catalog();
  for (const topology::Declaration& declaration : catalog.all()) {
    std::set<std::string> keys{"type"};
    for (const topology::Option& option : catalog.options_of(declaration))
      EXPECT_TRUE(keys.insert(option.name).second) << declaration.type << "." << option.name;
  }
}

}  // namespace
}  // namespace rollway

#include "shared/topology/catalog.h"

#include <array>

#include "shared/base/error.h"

namespace rollway::topology {

void Findings::check(std::string_view key, const std::function<void()>& attempt) const {
  try {
    attempt();
  } catch (const Error& failure) {
    error(key, failure.what());
  }
}

void Catalog::add(Declaration declaration) {
  ROLLWAY_CHECK(find(declaration.kind, declaration.type) == nullptr);
  declarations_.push_back(std::move(declaration));
}

void Catalog::add_common(Declaration common) {
  ROLLWAY_CHECK(!common_.contains(common.kind));
  common_.emplace(common.kind, std::move(common));
}

const Declaration* Catalog::find(ComponentKind kind, std::string_view type) const {
  for (const Declaration& declaration : declarations_) {
    if (declaration.kind == kind && declaration.type == type) return &declaration;
  }
  return nullptr;
}

const Declaration& Catalog::common(ComponentKind kind) const {
  static const Declaration kNothing{};
  const auto found = common_.find(kind);
  return found == common_.end() ? kNothing : found->second;
}

std::vector<std::string> Catalog::types(ComponentKind kind) const {
  std::vector<std::string> types;
  for (const Declaration& declaration : declarations_) {
    if (declaration.kind == kind) types.push_back(declaration.type);
  }
  return types;
}

std::vector<Option> Catalog::options_of(const Declaration& declaration) const {
  std::vector<Option> options = declaration.options;
  const std::vector<Option>& shared = common(declaration.kind).options;
  options.insert(options.end(), shared.begin(), shared.end());
  return options;
}

std::string_view name_of(ComponentKind kind) {
  constexpr std::array kNames{"source",  "deserializer", "interceptor", "selector",
                              "channel", "sink",         "sink group"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace rollway::topology

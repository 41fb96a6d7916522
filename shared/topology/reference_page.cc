#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "shared/base/text.h"
#include "shared/topology/describe.h"
#include "shared/topology/topology.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

std::string heading_of(ComponentKind kind) {
  std::string heading = std::string(name_of(kind)) + 's';
  heading[0] = static_cast<char>(heading[0] - 'a' + 'A');
  return heading;
}

std::string link(std::string_view text, std::string_view heading) {
  return fmt::format("[{}](#{})", text, replace_all(lower(heading), " ", "-"));
}

class PageWriter {
 public:
  std::string page(const Catalog& catalog) {
    text_ =
        "# Component reference\n\n"
        "`rollwayctl schema --markdown` writes this page from the components' declarations.\n"
        "[Topologies](topologies.md) explains the value types.\n\n## The document\n";
    table(topology_options());
    using enum ComponentKind;
    for (const auto kind : {kSource, kDeserializer, kInterceptor, kSelector, kChannel, kSink, kSinkGroup}) {
      text_ += fmt::format("\n## {}\n", heading_of(kind));
      if (!catalog.common(kind).options.empty()) text_ += fmt::format("\nEvery {} takes:\n", name_of(kind));
      table(catalog.common(kind).options);
      for (const Declaration& declaration : catalog.all()) {
        if (declaration.kind != kind) continue;
        text_ += fmt::format("\n### `{}` {}\n\n{}\n", declaration.type, name_of(kind), declaration.help);
        table(declaration.options);
      }
    }
    text_ += "\n## Nested options\n";
    // Writing an object's table may add further objects.
    for (size_t next = 0; next < objects_.size();) {
      const Type object = objects_[next++];
      text_ += fmt::format("\n### {}\n", object.name);
      table(object.members());
    }
    return text_;
  }

 private:
  void table(const std::vector<Option>& options) {
    if (options.empty()) return;
    text_ += "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
    for (const Option& option : options) {
      const std::string fallback = option.is_required          ? "required"
                                   : option.fallback.is_null() ? ""
                                                               : '`' + option.fallback.dump() + '`';
      for (const std::string& cell : {'`' + option.name + '`', noun(option.type), fallback, option.help}) {
        text_ += fmt::format("| {} ", replace_all(cell, "|", "\\|"));
      }
      text_ += "|\n";
    }
  }

  std::string noun(const Type& type) {
    switch (type.form) {
      case kChoice:
        return '`' + join(type.choices, "`, `") + '`';
      case kList:
        return "list of " + noun(*type.element);
      case kMap:
        return fmt::format("map of {} to {}", type.keys->form == kText ? "name" : noun(*type.keys),
                           noun(*type.element));
      case kComponent:
        return link(name_of(type.kind), heading_of(type.kind));
      case kObject:
        if (std::ranges::count(objects_, type.name, &Type::name) == 0) objects_.push_back(type);
        return (type.text_form ? noun(*type.text_form) + " or " : "") + link(type.name, type.name);
      case kExpression:
        return "[expression](expressions.md)";
      default:
        constexpr std::array kNouns{"any JSON",     "flag",         "integer",      "number",   "size",
                                    "duration",     "text",         "choice",       "regex",    "template",
                                    "expression",   "address",      "field",        "field",    "path",
                                    "watched file", "watched file", "channel name", "sink name"};
        static_assert(kNouns.size() == static_cast<size_t>(kList));
        return kNouns.at(static_cast<size_t>(type.form));
    }
  }

  std::string text_;
  std::vector<Type> objects_;
};

}  // namespace

std::string component_reference(const Catalog& catalog) { return PageWriter().page(catalog); }

}  // namespace rollway::topology

#include "shared/base/text.h"
#include "shared/topology/describe.h"
#include "shared/topology/topology.h"

namespace rollway::topology {
namespace {

using enum Type::Form;

Json typed(const char* type) { return Json::object({{"type", type}}); }

Json matching(const char* pattern) { return Json::object({{"type", "string"}, {"pattern", pattern}}); }

Json either(Json first, Json second) {
  return Json::object({{"anyOf", to_json(std::vector{std::move(first), std::move(second)})}});
}

Json pointer_to(const std::string& name) { return Json::object({{"$ref", "#/definitions/" + name}}); }

class SchemaWriter {
 public:
  explicit SchemaWriter(const Catalog& catalog) : catalog_(catalog) {
    definitions_.set("reference", matching(R"(\$\{(node|label|env|file):)"));
    definitions_.set("size", matching(R"(^\s*[0-9.]+\s*([KkMmGgTt][Ii]?)?[Bb]\s*$)"));
    definitions_.set("duration", matching(R"(^\s*[0-9.]+\s*([Mm][Ss]|[SsMmHhDd]|sec|min)\s*$)"));
  }

  Json document() {
    Json schema =
        Json::object({{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "Rollway topology"}});
    const Json root = object(topology_options());
    schema.members().insert(schema.members().end(), root.members().begin(), root.members().end());
    schema.set("definitions", definitions_);
    return schema;
  }

 private:
  Json object(const std::vector<Option>& options) {
    Json schema = Json::object({{"type", "object"}, {"additionalProperties", false}});
    for (const Option& option : options) {
      Json property = of(option.type);
      property.set("description", option.help);
      if (!option.fallback.is_null()) property.set("default", option.fallback);
      schema.at("properties").set(option.name, std::move(property));
      if (option.is_required) schema.at("required").push(option.name);
    }
    return schema;
  }

  Json component(ComponentKind kind) {
    Json schema;
    for (const Declaration& declaration : catalog_.all()) {
      if (declaration.kind != kind) continue;
      Json choice = object(catalog_.options_of(declaration));
      choice.set("description", declaration.help);
      choice.at("properties").set("type", Json::object({{"const", declaration.type}}));
      choice.at("required").push("type");
      schema.at("anyOf").push(std::move(choice));
    }
    if (kind == ComponentKind::kDeserializer) {
      const Json other = Json::object({{"not", Json::object({{"enum", catalog_.types(kind)}})}});
      schema.at("anyOf").push(Json::object({{"description", "A plugin, by its name."},
                                            {"type", "object"},
                                            {"properties", Json::object({{"type", other}})},
                                            {"required", std::vector<std::string>{"type"}}}));
    }
    return schema;
  }

  // Objects and components are defined once, which also ends their recursion.
  Json defined(const Type& type) {
    const std::string name = replace_all(type.form == kObject ? type.name : name_of(type.kind), " ", "_");
    if (!definitions_.has(name)) {
      definitions_.set(name, Json::object());
      Json definition = type.form == kObject ? object(type.members()) : component(type.kind);
      definitions_.set(name, std::move(definition));
    }
    return pointer_to(name);
  }

  Json of(const Type& type) {
    const auto or_reference = [](Json schema) { return either(std::move(schema), pointer_to("reference")); };
    switch (type.form) {
      case kAny:
        return Json::object();
      case kFlag:
        return or_reference(typed("boolean"));
      case kInteger: {
        Json schema = Json::object({{"type", "integer"}, {"minimum", type.lowest}});
        if (type.highest != Type::kUnlimited) schema.set("maximum", type.highest);
        return or_reference(schema);
      }
      case kNumber:
        return or_reference(typed("number"));
      case kSize:
        return or_reference(pointer_to("size"));
      case kDuration:
        return or_reference(pointer_to("duration"));
      case kChoice:
        return or_reference(Json::object({{"enum", type.choices}}));
      case kList:
        return either(Json::object({{"type", "array"}, {"items", of(*type.element)}}), of(*type.element));
      case kMap:
        return Json::object({{"type", "object"}, {"additionalProperties", of(*type.element)}});
      case kObject:
      case kComponent:
        return type.text_form ? either(defined(type), of(*type.text_form)) : defined(type);
      default:
        return typed("string");
    }
  }

  const Catalog& catalog_;
  Json definitions_;
};

}  // namespace

std::string topology_schema(const Catalog& catalog) {
  return SchemaWriter(catalog).document().pretty() + '\n';
}

}  // namespace rollway::topology

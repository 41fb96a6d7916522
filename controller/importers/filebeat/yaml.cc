#include "controller/importers/filebeat/yaml.h"

#include <algorithm>

#include <yaml-cpp/yaml.h>

#include "controller/importers/common/config_text.h"
#include "shared/base/text.h"
#include "shared/json/parse.h"
#include "shared/text/regex.h"

namespace rollway::importers::filebeat {
namespace {

// Aliases can expand a short file without limit.
constexpr size_t kMaxValues = 100'000;

Location location_of(const YAML::Node& node) { return {static_cast<uint32_t>(node.Mark().line + 1), 1}; }

class Converter {
 public:
  Json convert(const YAML::Node& node, size_t depth) {
    if (++values_ > kMaxValues || depth > kMaxJsonDepth)
      throw LineError(location_of(node).line, "this is too large or too deep once its aliases are expanded");
    Json json;
    if (node.IsScalar()) {
      json = scalar(node);
    } else if (node.IsSequence()) {
      json = Json::list();
      for (const YAML::Node& item : node) json.push(convert(item, depth + 1));
    } else if (node.IsMap()) {
      json = mapping(node, depth);
    }
    json.location = location_of(node);
    return json;
  }

 private:
  Json mapping(const YAML::Node& node, size_t depth) {
    Json object = Json::object();
    std::vector<Json> merged;
    for (const auto& entry : node) {
      Json value = convert(entry.second, depth + 1);
      if (entry.first.Scalar() == "<<") {
        std::ranges::copy(value.is_list() ? value.items() : std::vector{value}, std::back_inserter(merged));
      } else {
        object.members().push_back({entry.first.Scalar(), std::move(value), location_of(entry.first)});
      }
    }
    for (const Json& other : merged) {
      for (const JsonMember& member : other.members()) {
        if (!object.has(member.key)) object.members().push_back(member);
      }
    }
    return object;
  }

  Json scalar(const YAML::Node& node) const {
    const std::string& text = node.Scalar();
    if (node.Tag() == "?") {  // not quoted
      if (is_among(lower(text), {"true", "yes", "on"})) return true;
      if (is_among(lower(text), {"false", "no", "off"})) return false;
      if (number_.search(text) == text::Regex::Result::kMatch) return Json::number(text);
    }
    return text;
  }

  text::Regex number_{R"(^-?(0|[1-9]\d*)(\.\d+)?\z)"};
  size_t values_ = 0;
};

}  // namespace

Json read_yaml(const std::string& text, const Report& report) {
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    for (size_t i = 1; i < documents.size(); ++i) {
      if (!documents[i].IsNull()) report.error(location_of(documents[i]).line, "only one document is read");
    }
    return documents.empty() ? Json() : Converter().convert(documents[0], 0);
  } catch (const YAML::Exception& error) {
    const char* advice = contains(text, kNoBreakSpace) ? "replace its no-break spaces by plain ones"
                                                       : "check its indentation and quotes";
    throw LineError(error.mark.line + 1, fmt::format("this is not YAML: {}; {}", error.msg, advice));
  }
}

}  // namespace rollway::importers::filebeat

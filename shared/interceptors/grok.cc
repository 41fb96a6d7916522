#include "shared/text/grok.h"
#include "shared/base/text.h"
#include "shared/interceptors/common/extractor.h"

namespace rollway::interceptors {
namespace {

// The TYPE in %{NAME:field:TYPE}.
Conversion conversion_named(std::string_view name) {
  if (name.empty() || name == "string") return Conversion::kString;
  if (name == "integer" || name == "int" || name == "long") return Conversion::kInteger;
  if (name == "float" || name == "double") return Conversion::kFloat;
  if (name == "boolean") return Conversion::kBoolean;
  throw Error("there is no type {}; use int, float, boolean or string", quote(name));
}

struct GrokOptions : topology::Options {
  std::vector<std::string> patterns =
      required("pattern", Type::list(Type::text()), "Tried in order, until one is found in the text.");
  topology::Entries<std::string> library =
      option("patterns", Type::map(Type::text()), Json::object(),
             "Named parts of your own, beside or in place of the built-in ones.");
  bool keep_empty =
      option("keep_empty", Type::flag(), false, "Whether a part that matches no text still makes a field.");
  FieldRef input = input_option(*this);
  bool keep_original = keep_original_option(*this);

  Extractor::Rules rules() const {
    std::vector<Extractor::Pattern> compiled;
    for (const std::string& pattern : patterns) {
      const text::Grok grok = text::Grok::compile(pattern, {library.begin(), library.end()});
      compiled.push_back({pattern, grok.regex});
      for (const auto& [group, field, type] : grok.captures)
        compiled.back().captures.push_back({group, FieldRef(field), conversion_named(type)});
    }
    return {std::move(compiled), input, keep_original, /*must_match=*/true, keep_empty};
  }

  void check(const topology::Findings& findings) const {
    findings.check("pattern", [&] {
      for (const Extractor::Pattern& pattern : rules().patterns) {
        for (const auto& capture : pattern.captures) findings.writes("pattern", capture.target.name());
      }
    });
  }
};

}  // namespace

constexpr InterceptorType grok_interceptor = declare<GrokOptions, Extractor>(
    "Makes fields with a pattern built from named parts, such as `%{IP:client} %{INT:status:int}`.");

}  // namespace rollway::interceptors

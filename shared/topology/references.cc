#include "shared/topology/references.h"

#include <array>

#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::topology {
namespace {

// The scheme of the reference that starts `text`, or "".
std::string_view scheme_at(std::string_view text) {
  constexpr auto kOpenings = std::to_array<std::string_view>({"${node:", "${label:", "${env:", "${file:"});
  for (const std::string_view opening : kOpenings) {
    if (text.starts_with(opening)) return opening.substr(2, opening.size() - 3);
  }
  return "";
}

// Where the reference that starts `text` has its closing brace. Its default may hold further references.
size_t end_of_reference(std::string_view text) {
  constexpr size_t kMaxDepth = 16;
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!scheme_at(text.substr(i)).empty() && ++depth > kMaxDepth)
      throw Error("{} nests references more than {} deep", quote(text), kMaxDepth);
    if (text[i] == '}' && --depth == 0) return i;
  }
  throw Error("{} is not closed; add '}}', or escape it as $${{", quote(text));
}

std::string look_up(std::string_view scheme, std::string_view rest, const Resolver& resolver) {
  const size_t separator = rest.find(":-");
  const std::string name(rest.substr(0, separator));
  if (name.empty()) throw Error("${{{}:}} has no name; put one after the colon", scheme);
  if (scheme == "node" && name != "id")
    throw Error("${{node:{}}} is unknown; use ${{node:id}}", printable(name));
  if (auto value = resolver(scheme, name)) return std::move(*value);
  if (separator != std::string_view::npos) return resolve_references(rest.substr(separator + 2), resolver);
  throw Error("this node has no {0} {1}; give it one, or write a default as ${{{0}:{2}:-default}}", scheme,
              quote(name), printable(name));
}

}  // namespace

bool has_reference(std::string_view text) {
  bool found = false;
  resolve_references(text, [&found](std::string_view, const std::string&) {
    found = true;
    return std::string();
  });
  return found;
}

std::string resolve_references(std::string_view text, const Resolver& resolver) {
  std::string result;
  for (size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    result += text.substr(0, dollar);
    text.remove_prefix(dollar);
    const std::string_view scheme = scheme_at(text);
    if (scheme.empty()) {
      result += '$';
      text.remove_prefix(text.starts_with("$${") ? 2 : 1);
      continue;
    }
    const size_t close = end_of_reference(text);
    result += look_up(scheme, text.substr(0, close).substr(scheme.size() + 3), resolver);
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

}  // namespace rollway::topology

#include "controller/importers/common/topology_printer.h"

#include "shared/base/text.h"

namespace rollway::importers {
namespace {

constexpr size_t kWidth = 110;

std::string escape_references(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("${node:") || rest.starts_with("${label:") || rest.starts_with("${file:") ||
        (rest.starts_with("${") && escaped.ends_with('$'))) {
      escaped += '$';
    }
    escaped += text[i];
  }
  return escaped;
}

std::string key_of(const JsonMember& member) { return Json(member.key).dump() + ": "; }

std::string on_one_line(const Json& json) {
  if (json.is_text()) return Json(escape_references(json.text())).dump();
  if (!json.is_list() && !json.is_object()) return json.dump();
  std::vector<std::string> parts;
  for (const Json& item : json.items()) parts.push_back(on_one_line(item));
  for (const JsonMember& member : json.members()) parts.push_back(key_of(member) + on_one_line(member.value));
  return json.is_list() ? "[" + join(parts, ", ") + "]" : "{" + join(parts, ", ") + "}";
}

void print(const Json& json, size_t depth, std::string& out) {
  const size_t count = json.items().size() + json.members().size();
  const std::string line = on_one_line(json);
  const size_t column = out.size() - (out.rfind('\n') + 1);
  // The document and its sections always open, so that each component has a line of its own.
  if (count == 0 || (depth >= 2 && column + line.size() < kWidth)) {
    out += line;
    return;
  }
  out += json.is_list() ? '[' : '{';
  for (size_t i = 0; i < count; ++i) {
    out.append(i > 0 ? ",\n" : "\n").append(2 * depth + 2, ' ');
    if (json.is_object()) out += key_of(json.members()[i]);
    print(json.is_list() ? json.items()[i] : json.members()[i].value, depth + 1, out);
  }
  out.append("\n").append(2 * depth, ' ').append(json.is_list() ? "]" : "}");
}

}  // namespace

std::string print_topology(const Json& topology) {
  std::string out;
  print(topology, 0, out);
  return out + "\n";
}

}  // namespace rollway::importers

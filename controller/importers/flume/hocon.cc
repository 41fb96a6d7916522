#include "controller/importers/flume/hocon.h"

#include "controller/importers/common/steps.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::importers::flume {
namespace {

constexpr std::string_view kSpecial = "$\"{}[]:=,+#`^?!@*&\\/ \t\n";

// The last value with this dotted path, or null.
const Json* find_path(const Json& object, std::string_view path) {
  const Json* found = nullptr;
  for (const JsonMember& member : object.members()) {
    if (path == member.key) found = &member.value;
    if (!path.starts_with(member.key + ".")) continue;
    if (const Json* inner = find_path(member.value, path.substr(member.key.size() + 1))) found = inner;
  }
  return found;
}

class Parser {
 public:
  // A substitution may name a value further down, so the text is parsed twice. `first_pass` is the result of
  // the first time, or null during it.
  Parser(std::string_view text, const Json& variables, const Json* first_pass)
      : in_(text), variables_(variables), first_pass_(first_pass) {}

  Json document() {
    skip("\n");
    const bool has_braces = in_.take("{");
    members(root_);
    if (has_braces && !in_.take("}")) throw in_.expected("}");
    skip("\n");
    if (!in_.at_end()) throw in_.expected("a key");
    return root_;
  }

 private:
  // Skips blanks, comments and these characters.
  void skip(const std::string& also) {
    for (in_.take_while(" \t" + also); in_.take("#") || in_.take("//"); in_.take_while(" \t" + also))
      in_.take_until("\n");
  }

  void members(Json& object) {
    for (skip("\n"); !in_.at_end() && in_.peek() != '}'; skip("\n,")) {
      const Location location{in_.line(), 1};
      std::string key;
      while (const std::optional<std::string> part = word()) key += *part;
      if (key.empty()) throw in_.expected("a key");
      skip("\n");
      if (!in_.take(":") && !in_.take("=") && in_.peek() != '{') {
        if (key == "include") throw LineError(location.line, "include is not supported; paste the file here");
        throw in_.expected(fmt::format(": or {{ after {}", quote(key)));
      }
      skip("\n");
      Json content = value();
      if (!content.is_null()) object.members().push_back({key, std::move(content), location});
    }
  }

  std::string quoted() {
    std::string text = in_.take_until("\"\\\n");
    for (; !in_.take("\""); text += in_.take_until("\"\\\n")) {
      if (!in_.take("\\")) throw in_.expected("the closing \"");
      text += "\\" + in_.take(1);
    }
    try {
      return Json::parse('"' + replace_all(text, "\t", "\\t") + '"').text();
    } catch (const Error&) {
      throw LineError(in_.line(),
                      R"(this text has a bad escape; write \\ for a backslash, or use """...""")");
    }
  }

  std::optional<std::string> word() {
    if (in_.take(R"(""")")) {
      const size_t end = in_.rest().find(R"(""")");
      if (end == std::string_view::npos) throw LineError(in_.line(), R"(this """ is not closed)");
      const std::string text = in_.take(end);
      return text + in_.take_while("\"").substr(3);
    }
    if (in_.take("\"")) return quoted();
    std::string text = in_.take_until(kSpecial);
    while (!in_.rest().starts_with("//") && in_.take("/")) text += "/" + in_.take_until(kSpecial);
    return text.empty() ? std::nullopt : std::optional(text);
  }

  Json substitution() {
    const bool is_optional = in_.take("?");
    const std::string path(trim(in_.take_until("}\n")));
    if (!in_.take("}")) throw in_.expected("}");
    const Json* found = find_path(variables_, path);
    if (found == nullptr) found = find_path(first_pass_ != nullptr ? *first_pass_ : root_, path);
    if (found != nullptr) {
      copied_ += found->dump().size();
      if (copied_ > kMiB) throw LineError(in_.line(), "the substitutions add up to over 1MiB");
      return *found;
    }
    if (is_optional || first_pass_ == nullptr) return {};
    if (path.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == std::string::npos)
      return "${env:" + path + "}";
    throw LineError(in_.line(), "${" + path + "} is not defined; set it here, or as a morphlineVariable");
  }

  std::optional<Json> piece() {
    if (in_.take("${")) return substitution();
    if (in_.take("{")) {
      Json object = Json::object();
      members(object);
      if (!in_.take("}")) throw in_.expected("}");
      return object;
    }
    if (in_.take("[")) {
      Json list = Json::list();
      for (skip("\n"); !in_.take("]"); skip("\n,")) {
        if (Json item = value(); !item.is_null()) list.push(std::move(item));
      }
      return list;
    }
    const std::optional<std::string> text = word();
    return text ? std::optional<Json>(*text) : std::nullopt;
  }

  // Pieces on one line make one value.
  Json value() {
    const TextCursor::Nesting nesting(in_);
    const Location location{in_.line(), 1};
    std::optional<Json> whole = piece();
    if (!whole) throw in_.expected("a value (punctuation needs quotes)");
    for (std::string gap = in_.take_while(" \t"); const std::optional<Json> next = piece();
         gap = in_.take_while(" \t")) {
      if (whole->is_null()) {
        whole = next;
      } else if (whole->is_text()) {
        whole = Json(whole->text() + gap + next->text());
      } else {
        append(*whole, *next);
      }
    }
    whole->location = location;
    return *whole;
  }

  TextCursor in_;
  const Json& variables_;
  const Json* first_pass_;
  Json root_ = Json::object();
  int64_t copied_ = 0;
};

}  // namespace

Json read_hocon(std::string_view text, const Json& variables) {
  const Json first = Parser(text, variables, nullptr).document();
  return Parser(text, variables, &first).document();
}

}  // namespace rollway::importers::flume

#include <algorithm>
#include <charconv>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/processing/registry.h"
#include "shared/processing/rewrite.h"
#include "shared/text/digits.h"

namespace rollway {
namespace {

constexpr size_t kMostGrowth = 4 * kMiB;
constexpr std::string_view kWithheld = "[withheld]";

// Literal text, then what a group matched.
struct Piece {
  std::string text;
  std::optional<size_t> group;
};

size_t take_group_name(std::string_view& text, const Regex& regex) {
  const std::string_view name = text.substr(1, text.find('}') - 1);
  text.remove_prefix(name.size() + 2);
  size_t group = 0;
  if (const auto [end, error] = std::from_chars(name.begin(), name.end(), group);
      error == std::errc() && end == name.end()) {
    return group;
  }
  const std::vector<std::string> names = regex.group_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (name.empty() || found == names.end()) {
    throw Error("the regex has no group named {}; name one with (?<name>...)", quote(name));
  }
  return found - names.begin();
}

std::vector<Piece> parse_replacement(std::string_view text, const Regex& regex) {
  std::vector<Piece> pieces(1);
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c != '$' && c != '\\') {
      pieces.back().text += c;
    } else if (text.starts_with('$') || (c == '\\' && text.starts_with('\\'))) {
      pieces.back().text += text[0];
      text.remove_prefix(1);
    } else if (starts_with_digit(text)) {
      pieces.back().group = take_group_number(text, regex.group_count());
    } else if (c == '$' && text.starts_with('{') && text.find('}') != std::string_view::npos) {
      pieces.back().group = take_group_name(text, regex);
    } else {
      throw Error(
          R"(a {0} must be followed by a group, as in $1 or ${{name}}; write {0}{0} for the character)", c);
    }
    if (pieces.back().group > regex.group_count()) {
      throw Error("there is no group {}; the regex has {}", *pieces.back().group, regex.group_count());
    }
    if (pieces.back().group) pieces.emplace_back();
  }
  return pieces;
}

class SearchReplace : public Interceptor {
 public:
  explicit SearchReplace(const Json& options)
      : edits_body_(!options.has("field")),
        regex_(options["regex"].text()),
        replacement_(parse_replacement(options["replacement"].text(), regex_)),
        first_only_(options["first_only"].flag()),
        strings_only_(options["strings_only"].flag()) {
    // The body hides a field named `message` only in JSON, so that name must mask both.
    for (const Slot& input : Slot::each_of(options["field"])) {
      if (!input.is_plain_field()) edits_body_ = true;
      if (!input.is_body()) fields_.push_back(input.path());
    }
    traits_.is_uniform = !edits_body_;
  }

  Verdict apply(Event& event, Context& context) const override {
    Verdict verdict = Verdict::kPass;
    const auto change = [&](Value scalar) {
      verdict = replace(scalar, context);
      return verdict == Verdict::kPass ? std::optional(scalar) : std::nullopt;
    };
    if (edits_body_ && event.has_body()) {
      const std::optional<Value> body = change(Value::of_text(event.body));
      if (!body) return verdict;
      event.body = body->text().empty() ? "" : body->text();
    }
    for (const FieldPath& field : fields_) {
      const Value* value = field.get(event.fields);
      if (value == nullptr) continue;
      const std::optional<Value> changed = rewrite_scalars(*value, context.arena, change);
      if (!changed) return verdict;
      if (!changed->same_as(*value)) event.fields = field.set(event.fields, *changed, context.arena);
    }
    return Verdict::kPass;
  }

  void withhold(Event& event, Context& context) const override {
    if (edits_body_ && event.has_body()) event.body = kWithheld;
    for (const FieldPath& field : fields_) {
      if (field.get(event.fields) != nullptr)
        event.fields = field.set(event.fields, Value::of_text(kWithheld), context.arena);
    }
  }

 private:
  Verdict replace(Value& scalar, Context& context) const {
    if (strings_only_ && !scalar.is_text()) return Verdict::kPass;
    const std::string_view text = scalar.text();
    Matcher& matcher = context.matcher();
    Regex::Result result = matcher.first(regex_, text);
    if (result == Regex::Result::kNoMatch) return Verdict::kPass;
    std::string& out = context.text;
    out.clear();
    size_t copied = 0;
    while (result == Regex::Result::kMatch) {
      const std::string_view match = matcher.group(0);
      const size_t start = text.empty() ? 0 : match.data() - text.data();
      out += text.substr(copied, start - copied);
      copied = start + match.size();
      for (const Piece& piece : replacement_) {
        out += piece.text;
        if (piece.group) out += matcher.group(*piece.group);
        if (out.size() > copied + kMostGrowth) return context.fail("the text would grow by over 4MiB");
      }
      result = first_only_ ? Regex::Result::kNoMatch : matcher.next();
    }
    if (result == Regex::Result::kLimit) return context.hit_limit(regex_.pattern());
    out += text.substr(copied);
    scalar = Value::of_text(context.arena.copy(out));
    return Verdict::kPass;
  }

  bool edits_body_;
  std::vector<FieldPath> fields_;
  Regex regex_;
  std::vector<Piece> replacement_;
  bool first_only_;
  bool strings_only_;
};

void check_search_replace(const Json& options, const Findings& findings) {
  check_with(findings, "replacement",
             [&] { parse_replacement(options["replacement"].text(), Regex(options["regex"].text())); });
  if (options["field"] == Json::list())
    findings.error("field", "this is empty; leave it out to mean the body");
}

}  // namespace

InterceptorType search_replace_interceptor() {
  return {"search_replace",
          "Replaces what a regex matches. If it fails on an event that is kept, the whole text becomes "
          "`[withheld]`.",
          {
              required("regex", type::regex(), "What to replace."),
              {"replacement", type::text(), "",
               "With `$1` or `${name}` for a group, and `$$` for a dollar sign."},
              {"first_only", type::flag(), false, "Whether to stop after the first match."},
              {"strings_only", type::flag(), false, "Whether numbers, `true` and `false` stay as they are."},
              {"field", type::list(type::field()),
               "The fields to change, in place of the body; in a list or an object, every value."},
          },
          make<SearchReplace>,
          check_search_replace};
}

}  // namespace rollway

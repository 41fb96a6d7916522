#include <algorithm>
#include <charconv>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/interceptors/common/named_values.h"
#include "shared/interceptors/common/registry.h"
#include "shared/interceptors/common/rewrite.h"
#include "shared/text/digits.h"

namespace rollway::interceptors {
namespace {

constexpr size_t kMaxGrowth = 4 * kMiB;
// Past this, looking for each field in a parsed body would take too long.
constexpr size_t kMaxComparedSize = 64 * kKiB;

// Literal text, then what a group matched.
struct Piece {
  std::string text;
  std::optional<size_t> group;
};

size_t take_group_name(std::string_view& text, const text::Regex& regex) {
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

std::vector<Piece> parse_replacement(std::string_view text, const text::Regex& regex) {
  std::vector<Piece> pieces(1);
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c != '$' && c != '\\') {
      pieces.back().text += c;
    } else if (text.starts_with('$') || (c == '\\' && text.starts_with('\\'))) {
      pieces.back().text += text[0];
      text.remove_prefix(1);
    } else if (text::starts_with_digit(text)) {
      pieces.back().group = text::take_group_number(text, regex.group_count());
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
    for (const FieldRef& input : FieldRef::each_of(options["field"])) {
      if (!input.is_plain_field() || input.name() == "*") edits_body_ = true;
      if (!input.is_body()) fields_.push_back(input.path());
    }
    traits_ = {.is_cacheable = !edits_body_,
               .edits_body = true,
               .redacts = true,
               .redacts_fields = !fields_.empty()};
    is_catch_all_ = regex_.search("a") == text::Regex::Result::kMatch ||
                    regex_.search("0") == text::Regex::Result::kMatch ||
                    regex_.search("any words") == text::Regex::Result::kMatch;
  }

  Result apply(Event& event, Context& context) const override {
    Result result = Result::kPass;
    const auto change = [&](Value scalar) {
      if (result == Result::kPass) result = replace(scalar, context);
      return std::optional(scalar);
    };
    const auto change_all = [&](Value value) { return rewrite_scalars(value, context.arena, change); };
    const Event before = event;
    if (edits_body_ && event.has_body()) {
      const std::string_view body = change(Value::of_text(event.body))->text();
      event.body = body.empty() ? "" : body;
    }
    for (const FieldPath& field : fields_)
      event.fields = field.rewrite(event.fields, context.arena, change_all, true);
    if (!edits_body_ || !has_parsed_body(event)) return result;

    // Fields that were parsed from the body lose what the body has lost.
    const std::string_view was = before.body;
    const auto is_in = [](std::string_view text, Value part) {
      return text.find(part.text()) != std::string_view::npos;
    };
    const auto follow_body = [&](Value scalar) -> std::optional<Value> {
      if (was.size() > kMaxComparedSize) return change(scalar);
      if (is_in(event.body, scalar)) return scalar;
      if (!is_in(was, scalar)) return was.find('\\') != std::string_view::npos ? change(scalar) : scalar;
      const Value changed = *change(scalar);
      return changed.same_as(scalar) ? Value::of_text(kWithheld) : changed;
    };
    const bool has_body_changed = event.body != was;
    const std::span<const Member> members = event.fields.members();
    Member* copy = nullptr;
    for (size_t i = 0; i < members.size(); ++i) {
      const auto& [key, old] = members[i];
      // One that `field` names has been masked above.
      if (key == kMetadata || !old.same_as(before.fields.members()[i].value)) continue;
      Value value = key == "message" ? *change_all(old) : old;
      if (value.same_as(old) && has_body_changed) value = *rewrite_scalars(old, context.arena, follow_body);
      if (value.same_as(old)) continue;
      if (copy == nullptr)
        std::ranges::copy(members, copy = context.arena.allocate_array<Member>(members.size()));
      copy[i].value = value;
    }
    if (copy != nullptr) event.fields = Value::of_object({copy, members.size()});
    return result;
  }

  void fail_closed(Event& event, Context& context) const override {
    const auto hide = [](Value) { return std::optional(Value::of_text(kWithheld)); };
    if (edits_body_ && has_parsed_body(event))
      event.fields = everything_.rewrite(event.fields, context.arena, hide);
    if (edits_body_ && event.has_body()) event.body = kWithheld;
    for (const FieldPath& field : fields_)
      event.fields = field.rewrite(event.fields, context.arena, hide, true);
  }

  std::string_view redact_unparsed(std::string_view text, Context& context) const override {
    if (fields_.empty() || names_all()) return text;
    const auto masked = [&](std::string_view part) {
      Value value = Value::of_text(part);
      return replace(value, context) == Result::kPass ? value.text() : kWithheld;
    };
    if (!is_catch_all_) return masked(text);
    return rewrite_named_values(text, context.arena, [&](const NamedValue& named) {
      const auto names_it = [&](const FieldPath& field) { return ends_in(field, named.key); };
      return std::ranges::any_of(fields_, names_it) ? masked(named.value) : named.value;
    });
  }

 private:
  bool names_all() const {
    return std::ranges::any_of(fields_, [](const FieldPath& field) { return field.text() == "*"; });
  }

  Result replace(Value& scalar, Context& context) const {
    if (strings_only_ && !scalar.is_text()) return Result::kPass;
    const std::string_view text = scalar.text();
    const ReplayState& replay = context.replay;
    if (!replay.is_empty() && replay.has(ReplayState::of_masked(context.fingerprint, text)))
      return Result::kPass;
    text::Matcher& matcher = context.matcher();
    text::Regex::Result result = matcher.first(regex_, text);
    if (result == text::Regex::Result::kNoMatch) return Result::kPass;
    std::string& out = context.text;
    out.clear();
    size_t copied = 0;
    while (result == text::Regex::Result::kMatch) {
      const std::string_view match = matcher.group(0);
      const size_t start = text.empty() ? 0 : match.data() - text.data();
      out += text.substr(copied, start - copied);
      copied = start + match.size();
      for (const Piece& piece : replacement_) {
        out += piece.text;
        if (piece.group) out += matcher.group(*piece.group);
        if (out.size() > copied + kMaxGrowth) return context.fail("the text would grow by over 4MiB");
      }
      result = first_only_ ? text::Regex::Result::kNoMatch : matcher.next();
    }
    if (result == text::Regex::Result::kLimit) return context.hit_limit(regex_.pattern());
    out += text.substr(copied);
    scalar = Value::of_text(context.arena.copy(out));
    if (context.redactions != nullptr)
      context.redactions->push_back({text, scalar.text(), context.fingerprint});
    return Result::kPass;
  }

  bool edits_body_;
  std::vector<FieldPath> fields_;
  text::Regex regex_;
  std::vector<Piece> replacement_;
  bool first_only_;
  bool strings_only_;
  // Whether the regex matches ordinary text, as `.+` does, so that only the field says what is secret.
  bool is_catch_all_ = false;
  FieldPath everything_{"*"};
};

void check_search_replace(const Json& options, const topology::Findings& findings) {
  check_with(findings, "replacement",
             [&] { parse_replacement(options["replacement"].text(), text::Regex(options["regex"].text())); });
  if (options["field"] == Json::list())
    findings.error("field", "this is empty; leave it out to mean the body");
}

}  // namespace

InterceptorType search_replace_interceptor() {
  return {"search_replace",
          "Replaces what a regex matches. If it fails on an event that is kept, the whole text becomes "
          "`[withheld]`.",
          {
              topology::required("regex", topology::Type::regex(), "What to replace."),
              {"replacement", topology::Type::text(), "",
               "With `$1` or `${name}` for a group, and `$$` for a dollar sign."},
              {"first_only", topology::Type::flag(), false, "Whether to stop after the first match."},
              {"strings_only", topology::Type::flag(), false,
               "Whether numbers, `true` and `false` stay as they are."},
              {"field", topology::Type::list(topology::Type::field()),
               "The fields to change, in place of the body; in a list or an object, every value. `*` is "
               "every field and the body."},
          },
          make<SearchReplace>,
          check_search_replace};
}

}  // namespace rollway::interceptors

#include <algorithm>
#include <map>

#include "shared/base/units.h"
#include "shared/interceptors/common/options.h"
#include "shared/interceptors/common/rewrite.h"
#include "shared/masking/masker.h"

namespace rollway::interceptors {
namespace {

using masking::Kind;
using masking::Name;
using Method = masking::MaskStyle::Method;
using text::Regex;

constexpr size_t kMinKeySize = 16;
constexpr size_t kMaxReplacementSize = 64;
// A shorter password would be found by chance in other values.
constexpr size_t kMinCopiedSize = 4;
// For the copies of secrets in one event. A search counts for some bytes by itself.
constexpr size_t kMaxSearchedBytes = 64 * kMiB;
constexpr size_t kSearchCost = 16;

void check_replacement(std::string_view text) {
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  if (text.empty() || text.size() > kMaxReplacementSize || std::ranges::any_of(text, needs_escape))
    throw Error(
        "give 1 to 64 bytes without quotes, backslashes and control characters, so that JSON stays valid");
}

struct MaskOptions : topology::Options {
  std::vector<Kind> kinds = option("kinds", Type::list(Type::choice<Kind>({"token", "card", "email", "ip"})),
                                   Json::parse(R"(["card", "email", "ip", "token"])"),
                                   "What to find. With `[]`, only what `regex` matches.");
  std::optional<std::vector<std::string>> regexes = option(
      "regex", Type::list(Type::regex()), "Further secrets. Of a regex with groups, only those are masked.");
  std::optional<std::vector<FieldRef>> fields =
      option("fields", Type::list(field_type()), "Where to look, in place of the body and all fields.");
  std::optional<std::vector<FieldRef>> except =
      option("except", Type::list(field_type()), "Fields to leave alone.");
  Method method = option("method", Type::choice<Method>({"replace", "keep_last", "hash"}), "replace",
                         "Whether a card becomes `[card]`, `[card:1111]` or `[card#HASH]`.");
  std::optional<std::string> replacement = option("replacement", Type::text().checked(check_replacement),
                                                  "For `replace`: one text for every kind of secret.");
  int64_t digits = option("digits", Type::integer(1, masking::MaskStyle::kMaxKeptDigits), 4,
                          "For `keep_last`: how many digits of a card or of a regex's match stay.");
  std::optional<std::string> key =
      option("key", Type::text(),
             "For `hash`: a secret of at least 16 bytes. Write `${file:PATH}`: it stays out of ZooKeeper.");

  [[gnu::cold]] void check(const topology::Findings& findings) const {
    if (kinds.empty() && or_empty(regexes).empty())
      findings.error("kinds", R"(name a kind, or give a "regex")");
    if (fields && fields->empty())
      findings.error("fields", "this is empty; leave it out to mean the whole event");
    if (replacement && method != Method::kReplace)
      findings.error("replacement", R"(this needs "method": "replace")");
    if (key && method != Method::kHash) findings.error("key", R"(this needs "method": "hash")");
    if (method == Method::kHash && !key) {
      findings.error(
          "method",
          R"(a hash without a key can be reversed by trying every value; add "key": "${file:PATH}")");
    } else if (key && key->size() < kMinKeySize && !key->starts_with("${")) {
      findings.error("key", "this has under 16 bytes; make one with: openssl rand -hex 32");
    }
  }
};

// What the options come to.
struct Rules {
  [[gnu::cold]] explicit Rules(const MaskOptions& options)
      : style{options.method, options.replacement.value_or(""), static_cast<size_t>(options.digits),
              options.key.value_or("")},
        covers_all(!options.fields),
        covers_body(covers_all),
        covers_parsed_body(covers_all) {
    for (const Kind kind : options.kinds) kinds.add(kind);
    for (const std::string& pattern : or_empty(options.regexes)) {
      const Regex regex(pattern);
      const auto matches = [&regex](const char* text) { return regex.search(text) == Regex::Result::kMatch; };
      regexes.emplace_back(regex, matches("a") || matches("0") || matches("any words"));
    }
    for (const FieldRef& field : or_empty(options.fields)) {
      if (!field.is_plain_field() || field.name() == "*") covers_body = true;
      if (field.is_body() || field.name() == "*") covers_parsed_body = true;
      if (!field.is_body()) paths.emplace_back(field.path(), false);
    }
    for (const FieldRef& field : or_empty(options.except)) {
      if (!field.is_plain_field()) covers_body = false;
      if (field.is_body()) covers_parsed_body = false;
      if (!field.is_body()) paths.emplace_back(field.path(), true);
    }
  }

  struct Pattern {
    Regex regex;
    // Whether it matches ordinary text, as `.+` does, so that only the field says what is secret.
    bool is_catch_all;
  };
  struct Path {
    FieldPath path;
    bool is_exception;
  };

  masking::Kinds kinds;
  masking::MaskStyle style;
  std::vector<Pattern> regexes;
  std::vector<Path> paths;
  bool covers_all;
  bool covers_body;
  bool covers_parsed_body;
};

// Masks one event. After a failure it withholds every further value.
class EventMasker {
 public:
  EventMasker(const Rules& rules, Context& context, Result result = Result::kPass)
      : rules_(rules), context_(context), result_(result) {}

  Result mask(Event& event) {
    const bool is_parsed = has_parsed_body(event);
    const bool covers_body = event.has_body() && (is_parsed ? rules_.covers_parsed_body : rules_.covers_body);
    const Event before = event;
    const Place top{.is_covered = rules_.covers_all || (is_parsed && covers_body), .is_top = true};
    // A field such as `password` may reveal a secret that has copies in what came before it.
    for (int pass = 0; pass < 2; ++pass) {
      is_in_body_ = true;
      if (covers_body) event.body = mask_text(before.body);
      is_in_body_ = false;
      const size_t known = copies_.size();
      cursors_.clear();
      for (const Rules::Path& path : rules_.paths) cursors_.push_back({&path, 0});
      event.fields = mask_children(before.fields, top);
      if (copies_.size() == known) break;
    }
    // The chain writes a parsed body again if the fields have changed. That also keeps the exceptions in it.
    if (is_parsed && event.body.data() != before.body.data() && event.fields.same_as(before.fields))
      event.fields = with_metadata(event.fields, kParsedBody, Value::of_flag(true), context_.arena);
    return result_;
  }

  // Gives `text` itself if it has no secret. Catch-all regexes apply only to what is known to be a value.
  std::string_view mask_text(std::string_view text, Name name = Name::kOrdinary, std::string_view key = {},
                             bool is_value = true) {
    if (result_ != Result::kPass) return kWithheld;
    const ReplayState& replay = context_.replay;
    if (!replay.is_empty() && replay.has(ReplayState::of_masked(context_.fingerprint, text))) return text;
    masker_.find(text, name);
    if (masker_.has_secrets()) masker_.apply_field_name(key);
    for (const auto& [regex, is_catch_all] : rules_.regexes) {
      if ((is_value || !is_catch_all) && !masker_.add_matches(regex, context_.matcher()))
        return fail(context_.hit_limit(regex.pattern()));
    }
    if (is_value) {
      for (const auto& [secret, kind] : copies_) {
        searched_bytes_ += text.size() + kSearchCost;
        if (searched_bytes_ > kMaxSearchedBytes) return fail(context_.fail("the event has too many secrets"));
        masker_.add_occurrences(secret, kind);
      }
    }
    return masker_.has_secrets() ? write(text, name) : text;
  }

 private:
  // How far a path of `fields` or `except` has matched.
  struct Cursor {
    const Rules::Path* rule;
    size_t step;
  };

  // What is known of a value from the keys that lead to it.
  struct Place {
    bool is_covered = false;
    bool is_top = false;
    Name name = Name::kOrdinary;
    std::string_view key;
    size_t first_cursor = 0;  // those from here on are its own
  };

  std::string_view fail(Result result) {
    result_ = result;
    return kWithheld;
  }

  std::string_view write(std::string_view text, Name name) {
    std::string& out = context_.text;
    const auto is_json = [&] {
      return context_.json.view(text, context_.arena, max_parsed_size(text.size())) ||
             context_.json.is_too_large();
    };
    // A parser may have copied such a secret from the body to a field, away from what tells that it is one.
    const bool is_source = name != Name::kOrdinary || is_in_body_;
    const auto remember = [&](Kind kind, std::string_view secret) {
      if (is_source && (kind == Kind::kRegex || (kind == Kind::kToken && secret.size() >= kMinCopiedSize)) &&
          !copies_.contains(secret))
        copies_.emplace(context_.arena.copy(secret), kind);
    };
    if (!masker_.write(out, context_.growth.room(text.size()), is_json, remember))
      return fail(context_.too_large());
    if (out == text) return text;
    context_.growth.charge(text.size(), out.size());
    const std::string_view masked = context_.arena.copy(out);
    if (context_.redactions != nullptr) context_.redactions->push_back({text, masked, context_.fingerprint});
    return masked;
  }

  // The place of a member, or without `key` of an item. Nothing if it is to be left alone.
  std::optional<Place> enter(Place place, size_t end_cursor, const std::string_view* key, size_t index) {
    cursors_.resize(end_cursor);
    for (size_t i = std::exchange(place.first_cursor, end_cursor); i < end_cursor; ++i) {
      const auto [rule, step] = cursors_[i];
      const FieldPath& path = rule->path;
      if (key == nullptr && !path.is_index(step)) cursors_.push_back({rule, step});
      const size_t next = key != nullptr              ? path.after_key(step, *key, true)
                          : path.selects(step, index) ? step + 1
                                                      : 0;
      if (next == 0) continue;
      if (next < path.keys().size()) {
        cursors_.push_back({rule, next});
      } else if (rule->is_exception) {
        return std::nullopt;
      } else {
        place.is_covered = true;
      }
    }
    if (!place.is_covered && cursors_.size() == end_cursor) return std::nullopt;
    place.is_top = place.is_top && key != nullptr && *key == kMetadata;
    if (key != nullptr) place.key = *key;
    if (key != nullptr && place.name == Name::kOrdinary) place.name = masking::classify_name(*key);
    return place;
  }

  Value mask_value(Value value, const Place& place) {
    if (value.is_null() || value.kind() == Value::Kind::kFlag) return value;
    const bool is_whole = place.is_covered && !place.is_top && cursors_.size() == place.first_cursor;
    if (result_ != Result::kPass && is_whole) return Value::of_text(kWithheld);
    if (!value.is_scalar()) return mask_children(value, place);
    if (!place.is_covered) return value;
    const std::string_view masked = mask_text(value.text(), place.name, place.key);
    return masked.data() == value.text().data() ? value : Value::of_text(masked);
  }

  // Keys are masked even after a failure, so that the event keeps its shape.
  std::string_view mask_key(std::string_view key) {
    const Result earlier = std::exchange(result_, Result::kPass);
    const std::string_view masked = mask_text(key, Name::kOrdinary, {}, false);
    if (earlier != Result::kPass) result_ = earlier;
    return masked;
  }

  // What does not change is shared and not copied.
  Value mask_children(Value parent, const Place& place) {
    const size_t end_cursor = cursors_.size();
    const std::span<const Value> items = parent.items();
    Value* new_items = nullptr;
    for (size_t i = 0; i < items.size(); ++i) {
      const std::optional<Place> inner = enter(place, end_cursor, nullptr, i);
      const Value item = inner ? mask_value(items[i], *inner) : items[i];
      if (item.same_as(items[i])) continue;
      if (new_items == nullptr)
        std::ranges::copy(items, new_items = context_.arena.allocate_array<Value>(items.size()));
      new_items[i] = item;
    }
    if (new_items != nullptr) return Value::of_list({new_items, items.size()});

    const std::span<const Member> members = parent.members();
    Member* new_members = nullptr;
    size_t masked_keys = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      const auto& [old_key, old_value] = members[i];
      const std::optional<Place> inner = enter(place, end_cursor, &old_key, 0);
      if (!inner) continue;
      const Value value = mask_value(old_value, *inner);
      std::string_view key = place.is_covered && !inner->is_top ? mask_key(old_key) : old_key;
      const bool has_new_key = key.data() != old_key.data();
      if (!has_new_key && value.same_as(old_value)) continue;
      // Masked keys may be equal, and a reader would keep only the last of them.
      if (has_new_key && rules_.style.method != Method::kHash && ++masked_keys > 1)
        key = context_.arena.copy(fmt::format("{}_{}", key, masked_keys));
      if (new_members == nullptr)
        std::ranges::copy(members, new_members = context_.arena.allocate_array<Member>(members.size()));
      new_members[i] = {key, value};
    }
    return new_members != nullptr ? Value::of_object({new_members, members.size()}) : parent;
  }

  const Rules& rules_;
  Context& context_;
  Result result_;
  masking::Masker masker_{rules_.kinds, rules_.style};
  std::vector<Cursor> cursors_;
  std::map<std::string_view, Kind> copies_;  // secrets to mask wherever else they are in the event
  size_t searched_bytes_ = 0;
  bool is_in_body_ = false;
};

class Mask : public Interceptor {
 public:
  [[gnu::cold]] explicit Mask(const MaskOptions& options) : rules_(options) {
    traits_ = {.is_cacheable = !rules_.covers_body && !rules_.covers_parsed_body,
               .edits_body = true,
               .redacts = true,
               .redacts_fields = true};
  }

  Result apply(Event& event, Context& context) const override {
    return EventMasker(rules_, context).mask(event);
  }

  [[gnu::cold]] void fail_closed(Event& event, Context& context) const override {
    EventMasker(rules_, context, Result::kFail).mask(event);
  }

  [[gnu::cold]] std::string_view redact_unparsed(std::string_view text, Context& context) const override {
    if (rules_.covers_body && rules_.paths.empty()) return text;
    if (!rules_.covers_body) text = EventMasker(rules_, context).mask_text(text, Name::kOrdinary, {}, false);
    if (std::ranges::none_of(rules_.regexes, &Rules::Pattern::is_catch_all)) return text;
    return rewrite_named_values(text, context.arena, [&](const NamedValue& named) {
      const auto names_it = [&](const Rules::Path& rule) {
        return !rule.is_exception && ends_in(rule.path, named.key);
      };
      return std::ranges::any_of(rules_.paths, names_it) ? EventMasker(rules_, context).mask_text(named.value)
                                                         : named.value;
    });
  }

 private:
  const Rules rules_;
};

}  // namespace

constexpr InterceptorType mask_interceptor = declare<MaskOptions, Mask>(
    "Masks cards, email and IP addresses, credentials and what your regexes match, in the body and the "
    "fields. "
    "If it fails on an event that is kept, they become `[withheld]`.");

}  // namespace rollway::interceptors

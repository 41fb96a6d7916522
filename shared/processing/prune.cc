// The interceptors that take fields away. They often remove secrets, so when one cannot tell whether to
// remove a field, it does.

#include <algorithm>

#include "shared/processing/registry.h"

namespace rollway {
namespace {

// Field names as a tree of their keys.
struct Names {
  void add(const FieldPath& path) {
    Names* names = this;
    for (const std::string& part : path.keys()) {
      auto found = std::ranges::find(names->below, part, &Names::key);
      if (found == names->below.end()) found = names->below.insert(found, Names{part});
      names = &*found;
    }
    names->is_listed = true;
  }

  const Names* find(std::string_view part) const {
    const auto found = std::ranges::find(below, part, &Names::key);
    return found != below.end() ? &*found : nullptr;
  }

  std::string key;
  bool is_listed = false;
  std::vector<Names> below;
};

template <bool kKeeps>
class Prune : public Interceptor {
 public:
  explicit Prune(const Json& options) {
    for (const Slot& slot : Slot::each_of(options["fields"])) {
      names_.add(slot.path());
      if (!kKeeps && !slot.is_plain_field()) removes_body_ = true;
    }
    if (kKeeps) names_.add(FieldPath("@metadata"));
    for (const Json& regex : options["regex"].items()) regexes_.emplace_back(regex.text());
    traits_ = {.is_light = regexes_.empty(), .is_uniform = !removes_body_};
  }

  Verdict apply(Event& event, Context& context) const override {
    Verdict verdict = Verdict::kPass;
    context.text.clear();
    event.fields = prune(event.fields, &names_, verdict, context);
    if (removes_body_) event.body = {};
    return verdict;
  }

  void withhold(Event& event, Context& context) const override { apply(event, context); }

 private:
  // The context's text is the dotted name so far.
  bool matches(Verdict& verdict, Context& context) const {
    for (const Regex& regex : regexes_) {
      // After one limit the rest are not tried, or a document with many keys could take each to it.
      const Regex::Result result =
          verdict == Verdict::kLimit ? Regex::Result::kLimit : regex.search(context.text);
      if (result == Regex::Result::kNoMatch) continue;
      if (result == Regex::Result::kMatch) return true;
      if (verdict != Verdict::kLimit) verdict = context.hit_limit(regex.pattern());
      return !kKeeps;
    }
    return false;
  }

  std::optional<Value> remains(const Member& member, const Names* names, Verdict& verdict,
                               Context& context) const {
    const size_t outer_size = context.text.size();
    if (!regexes_.empty()) context.text.append(outer_size > 0 ? "." : "").append(member.key);
    std::optional<Value> result;
    if ((names != nullptr && names->is_listed) || matches(verdict, context)) {
      if (kKeeps) result = member.value;
    } else if (member.value.members().empty() || (names == nullptr && regexes_.empty())) {
      if (!kKeeps) result = member.value;
    } else if (const Value inner = prune(member.value, names, verdict, context); !inner.members().empty()) {
      result = inner;
    }
    context.text.resize(outer_size);
    return result;
  }

  Value prune(Value object, const Names* names, Verdict& verdict, Context& context) const {
    std::vector<Member>& stack = context.members;
    const size_t start = stack.size();
    bool is_changed = false;
    for (const Member& member : object.members()) {
      const auto value =
          remains(member, names != nullptr ? names->find(member.key) : nullptr, verdict, context);
      if (value) stack.push_back({member.key, *value});
      is_changed = is_changed || !value || !value->same_as(member.value);
    }
    if (is_changed) {
      auto* members = context.arena.allocate_array<Member>(stack.size() - start);
      object = Value::of_object({members, std::copy(stack.begin() + start, stack.end(), members)});
    }
    stack.resize(start);
    return object;
  }

  Names names_;
  std::vector<Regex> regexes_;
  bool removes_body_ = false;
};

std::vector<Option> prune_options() {
  return {
      {"fields", type::list(type::field()), "By name, each with all that is below it."},
      {"regex", type::list(type::regex()), "And those in whose dotted name one of these is found."},
  };
}

void check_prune(const Json& options, const Findings& findings) {
  if (!options.has("fields") && !options.has("regex")) findings.error("", R"(add "fields" or "regex")");
}

}  // namespace

InterceptorType remove_fields_interceptor() {
  return {"remove_fields", "Removes fields, and the objects that this leaves empty. `message` is the body.",
          prune_options(), make<Prune<false>>, check_prune};
}

InterceptorType keep_fields_interceptor() {
  return {"keep_fields", "Removes all other fields. The body and `@metadata` always stay.", prune_options(),
          make<Prune<true>>, check_prune};
}

}  // namespace rollway

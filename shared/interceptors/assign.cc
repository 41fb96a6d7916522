// The interceptors that give fields values from other fields.

#include <algorithm>

#include "shared/event/objects.h"
#include "shared/interceptors/common/registry.h"
#include "shared/text/template.h"

namespace rollway::interceptors {
namespace {

class Set : public Interceptor {
 public:
  explicit Set(const Json& options) : preserve_(options["preserve_existing"].flag()) {
    traits_ = {.is_light = true, .is_cacheable = true};
    for (const JsonMember& field : options["fields"].members()) {
      const auto& [target, text] =
          fields_.emplace_back(FieldRef(field.key), text::Template(field.value.text()));
      for (const std::string& name : text.fields()) {
        if (!FieldRef(name).is_plain_field()) reads_body_ = true;
      }
      if (reads_body_ || !target.is_plain_field()) traits_.is_cacheable = false;
    }
  }

  Result apply(Event& event, Context& context) const override {
    // Every template sees the event as it came, so the order of the keys does not matter.
    Event seen = event;
    if (reads_body_ && event.has_body()) {
      const Value body = Value::of_text(event.body);
      seen.fields = event.fields.with(kBodyName, body, context.arena);
      if (!has_parsed_body(event)) seen.fields = seen.fields.with("message", body, context.arena);
    }
    for (const auto& [target, text] : fields_) {
      if (preserve_ && target.get(event)) continue;
      const std::optional<std::string_view> result = text.render(seen, context.batch, context.text);
      if (!result) return context.fail("a field that a template names is missing");
      target.set(event, Value::of_text(text.is_constant() ? *result : context.arena.copy(*result)),
                 context.arena);
    }
    return Result::kPass;
  }

 private:
  std::vector<std::pair<FieldRef, text::Template>> fields_;
  bool preserve_;
  bool reads_body_ = false;
};

// A move between two fields of the same objects, as from `items.card` to `items.number`.
struct SiblingMove {
  static std::optional<SiblingMove> between(const FieldPath& source, const FieldPath& target) {
    const size_t source_size = source.keys().size();
    const size_t target_size = target.keys().size();
    size_t shared = std::ranges::mismatch(source.keys(), target.keys()).in1 - source.keys().begin();
    shared = std::min({shared, source_size - 1, target_size - 1});
    while (shared > 0 && (source.is_index(shared) || target.is_index(shared))) --shared;
    if (shared == 0) return std::nullopt;
    return SiblingMove{source.part(0, shared), source.part(shared, source_size),
                       target.part(shared, target_size)};
  }

  // Whether the parent is many objects, each of which then gets its own value.
  bool is_in_list(Value fields, Arena& arena) const {
    return parent.collect(fields, arena).value_or(Value()).is_list();
  }

  Value apply(Value object, bool removes, bool preserves, Arena& arena) const {
    if (const std::span<const Value> old = object.items(); !old.empty()) {
      auto* items = arena.allocate_array<Value>(old.size());
      std::ranges::transform(old, items, [&](Value item) { return apply(item, removes, preserves, arena); });
      return Value::of_list({items, old.size()});
    }
    const std::optional<Value> value = source.collect(object, arena);
    if (!value || (preserves && target.get(object) != nullptr)) return object;
    return target.set(removes ? source.remove(object, arena) : object, *value, arena);
  }

  FieldPath parent;
  FieldPath source;
  FieldPath target;
};

// Reads all its sources before it writes, so that two fields can swap.
template <bool kRemovesSource>
class Transfer : public Interceptor {
 public:
  explicit Transfer(const Json& options) : preserve_(options["preserve_existing"].flag()) {
    for (const JsonMember& field : options["fields"].members()) {
      sources_.emplace_back(field.key);
      targets_.emplace_back(field.value.text());
      siblings_.push_back(SiblingMove::between(sources_.back().path(), targets_.back().path()));
    }
    traits_ = {.is_light = true, .is_cacheable = are_plain_fields(sources_) && are_plain_fields(targets_)};
  }

  Result apply(Event& event, Context& context) const override {
    const Event before = event;
    Arena& arena = context.arena;
    const auto is_in_list = [&](size_t i) {
      return siblings_[i] && siblings_[i]->is_in_list(before.fields, arena);
    };
    const auto value_of = [&](size_t i) {
      return is_in_list(i) || (preserve_ && targets_[i].get(before)) ? std::nullopt
                                                                     : sources_[i].collect(before, arena);
    };
    if constexpr (kRemovesSource) {
      for (size_t i = 0; i < sources_.size(); ++i) {
        if (value_of(i)) sources_[i].remove_all(event, arena);
      }
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (const std::optional<Value> value = value_of(i)) targets_[i].set(event, *value, arena);
      if (!is_in_list(i)) continue;
      event.fields = siblings_[i]->parent.rewrite(event.fields, arena, [&](Value parent) {
        return std::optional(siblings_[i]->apply(parent, kRemovesSource, preserve_, arena));
      });
    }
    return Result::kPass;
  }

 private:
  std::vector<FieldRef> sources_;
  std::vector<FieldRef> targets_;
  std::vector<std::optional<SiblingMove>> siblings_;
  bool preserve_;
};

std::vector<topology::Option> transfer_options(std::string help) {
  return {
      topology::required("fields", topology::Type::map(topology::Type::new_field(), topology::Type::field()),
                         std::move(help)),
      preserve_option()};
}

class Tags : public Interceptor {
 public:
  explicit Tags(const Json& options)
      : field_(options["field"].text()), added_(options["add"].texts()), removed_(options["remove"].texts()) {
    traits_ = {.is_light = true, .is_cacheable = field_.is_plain_field()};
  }

  Result apply(Event& event, Context& context) const override {
    if (field_.get(event)) {
      field_.rewrite(event, context.arena, [&](Value old) { return edit(old, context); });
    } else if (const std::optional<Value> tags = edit({}, context)) {
      field_.set(event, *tags, context.arena);
    }
    return Result::kPass;
  }

 private:
  std::optional<Value> edit(Value old, Context& context) const {
    std::vector<Value>& tags = context.items;
    tags.assign(old.items().begin(), old.items().end());
    if (!old.is_list() && !old.is_null()) tags.push_back(old);
    for (const std::string& tag : added_) {
      const auto is_same = [&tag](Value other) { return other.text() == tag; };
      if (std::none_of(tags.begin(), tags.end(), is_same)) tags.push_back(Value::of_text(tag));
    }
    std::erase_if(tags,
                  [this](Value tag) { return std::ranges::find(removed_, tag.text()) != removed_.end(); });
    return tags.empty() ? std::nullopt : std::optional(list_of(tags, context.arena));
  }

  FieldRef field_;
  std::vector<std::string> added_;
  std::vector<std::string> removed_;
};

void check_tags(const Json& options, const topology::Findings& findings) {
  if (!options.has("add") && !options.has("remove")) findings.error("", R"(add "add" or "remove")");
  if (options.has("add")) findings.writes("add", options["field"].text());
}

}  // namespace

InterceptorType set_interceptor() {
  return {
      "set",
      "Sets fields, or the body, from templates such as `%{service}-%{level:none}`.",
      {
          topology::required(
              "fields", topology::Type::map(topology::Type::event_template(), topology::Type::new_field()),
              "A template for each field. Here `%{message}` and `%{@body}` give the body."),
          preserve_option(),
      },
      make<Set>};
}

InterceptorType rename_interceptor() {
  return {"rename", "Moves fields. Those that are missing are passed over.",
          transfer_options("The new name for each old one."), make<Transfer<true>>};
}

InterceptorType copy_interceptor() {
  return {"copy", "Copies fields. Those that are missing are passed over.",
          transfer_options("The name of the copy for each original."), make<Transfer<false>>};
}

InterceptorType tags_interceptor() {
  return {"tags",
          "Adds items to a list, or removes them. An empty list is removed.",
          {
              {"add", topology::Type::list(topology::Type::text()), "Each is added unless it is there."},
              {"remove", topology::Type::list(topology::Type::text()), "Each is removed."},
              {"field", topology::Type::field(), "tags", "The list."},
          },
          make<Tags>,
          check_tags};
}

}  // namespace rollway::interceptors

// The interceptors that give fields values from other fields.

#include <algorithm>

#include "shared/event/objects.h"
#include "shared/processing/registry.h"
#include "shared/text/template.h"

namespace rollway {
namespace {

class Set : public Interceptor {
 public:
  explicit Set(const Json& options) : preserve_(options["preserve_existing"].flag()) {
    traits_ = {.is_light = true, .is_uniform = true};
    for (const JsonMember& field : options["fields"].members()) {
      const auto& [target, text] = fields_.emplace_back(Slot(field.key), Template(field.value.text()));
      for (const std::string& name : text.fields()) {
        if (!Slot(name).is_plain_field()) reads_body_ = true;
      }
      if (reads_body_ || !target.is_plain_field()) traits_.is_uniform = false;
    }
  }

  Verdict apply(Event& event, Context& context) const override {
    // Every template sees the event as it came, so the order of the keys does not matter.
    Event seen = event;
    if (reads_body_ && event.has_body()) {
      const Value body = Value::of_text(event.body);
      seen.fields = event.fields.with("message", body, context.arena).with(kBodyName, body, context.arena);
    }
    for (const auto& [target, text] : fields_) {
      if (preserve_ && target.get(event)) continue;
      const std::optional<std::string_view> result = text.render(seen, context.batch, context.text);
      if (!result) return context.fail("a field that a template names is missing");
      target.set(event, Value::of_text(text.is_constant() ? *result : context.arena.copy(*result)),
                 context.arena);
    }
    return Verdict::kPass;
  }

 private:
  std::vector<std::pair<Slot, Template>> fields_;
  bool preserve_;
  bool reads_body_ = false;
};

// Reads all its sources before it writes, so that two fields can swap.
template <bool kRemovesSource>
class Transfer : public Interceptor {
 public:
  explicit Transfer(const Json& options) : preserve_(options["preserve_existing"].flag()) {
    for (const JsonMember& field : options["fields"].members()) {
      sources_.emplace_back(field.key);
      targets_.emplace_back(field.value.text());
    }
    traits_ = {.is_light = true, .is_uniform = are_plain_fields(sources_) && are_plain_fields(targets_)};
  }

  Verdict apply(Event& event, Context& context) const override {
    const Event before = event;
    const auto value_of = [&](size_t i) {
      return preserve_ && targets_[i].get(before) ? std::nullopt : sources_[i].get(before);
    };
    if constexpr (kRemovesSource) {
      for (size_t i = 0; i < sources_.size(); ++i) {
        if (value_of(i)) sources_[i].remove(event, context.arena);
      }
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (const std::optional<Value> value = value_of(i)) targets_[i].set(event, *value, context.arena);
    }
    return Verdict::kPass;
  }

 private:
  std::vector<Slot> sources_;
  std::vector<Slot> targets_;
  bool preserve_;
};

std::vector<Option> transfer_options(std::string help) {
  return {required("fields", type::map(type::new_field(), type::field()), std::move(help)),
          preserve_option()};
}

class Tags : public Interceptor {
 public:
  explicit Tags(const Json& options)
      : slot_(options["field"].text()), added_(options["add"].texts()), removed_(options["remove"].texts()) {
    traits_ = {.is_light = true, .is_uniform = slot_.is_plain_field()};
  }

  Verdict apply(Event& event, Context& context) const override {
    const Value old = slot_.get(event).value_or(Value());
    std::vector<Value>& tags = context.items;
    tags.assign(old.items().begin(), old.items().end());
    if (!old.is_list() && !old.is_null()) tags.push_back(old);
    for (const std::string& tag : added_) {
      const auto is_same = [&tag](Value other) { return other.text() == tag; };
      if (std::none_of(tags.begin(), tags.end(), is_same)) tags.push_back(Value::of_text(tag));
    }
    std::erase_if(tags,
                  [this](Value tag) { return std::ranges::find(removed_, tag.text()) != removed_.end(); });
    if (tags.empty()) {
      slot_.remove(event, context.arena);
    } else {
      slot_.set(event, list_of(tags, context.arena), context.arena);
    }
    return Verdict::kPass;
  }

 private:
  Slot slot_;
  std::vector<std::string> added_;
  std::vector<std::string> removed_;
};

void check_tags(const Json& options, const Findings& findings) {
  if (!options.has("add") && !options.has("remove")) findings.error("", R"(add "add" or "remove")");
  if (options.has("add")) findings.writes("add", options["field"].text());
}

}  // namespace

InterceptorType set_interceptor() {
  return {"set",
          "Sets fields, or the body, from templates such as `%{service}-%{level:none}`.",
          {
              required("fields", type::map(type::event_template(), type::new_field()),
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
              {"add", type::list(type::text()), "Each is added unless it is there."},
              {"remove", type::list(type::text()), "Each is removed."},
              {"field", type::field(), "tags", "The list."},
          },
          make<Tags>,
          check_tags};
}

}  // namespace rollway

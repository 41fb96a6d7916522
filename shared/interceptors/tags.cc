#include "shared/event/objects.h"
#include "shared/interceptors/common/options.h"

namespace rollway::interceptors {
namespace {

struct TagsOptions : topology::Options {
  using Tags = std::optional<std::vector<std::string>>;

  Tags add = option("add", Type::list(Type::text()), "Each is added unless it is there.");
  Tags remove = option("remove", Type::list(Type::text()), "Each is removed.");
  FieldRef field = option("field", field_type(), "tags", "The list.");

  void check(const topology::Findings& findings) const {
    if (!add && !remove) findings.error("", R"(add "add" or "remove")");
    if (add) findings.writes("add", field.name());
  }
};

class Tags : public Interceptor {
 public:
  explicit Tags(TagsOptions options) : options_(std::move(options)) {
    traits_ = {.is_light = true, .is_cacheable = options_.field.is_plain_field()};
  }

  Result apply(Event& event, Context& context) const override {
    if (options_.field.get(event)) {
      options_.field.rewrite(event, context.arena, [&](Value old) { return edit(old, context); });
    } else if (const std::optional<Value> tags = edit({}, context)) {
      options_.field.set(event, *tags, context.arena);
    }
    return Result::kPass;
  }

 private:
  std::optional<Value> edit(Value old, Context& context) const {
    std::vector<Value>& tags = context.items;
    tags.assign(old.items().begin(), old.items().end());
    if (!old.is_list() && !old.is_null()) tags.push_back(old);
    for (const std::string& tag : or_empty(options_.add)) {
      if (std::ranges::count(tags, tag, &Value::text) == 0) tags.push_back(Value::of_text(tag));
    }
    for (const std::string& tag : or_empty(options_.remove))
      std::erase_if(tags, [&tag](Value other) { return other.text() == tag; });
    return tags.empty() ? std::nullopt : std::optional(list_of(tags, context.arena));
  }

  TagsOptions options_;
};

}  // namespace

constexpr InterceptorType tags_interceptor =
    declare<TagsOptions, Tags>("Adds items to a list, or removes them. An empty list is removed.");

}  // namespace rollway::interceptors

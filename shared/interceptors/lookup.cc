#include <unordered_map>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/event/objects.h"
#include "shared/interceptors/common/chain.h"
#include "shared/interceptors/common/lookup_table.h"
#include "shared/interceptors/common/registry.h"

namespace rollway::interceptors {
namespace {

class Lookup : public Interceptor {
 public:
  Lookup(const Json& options, const BuildContext& build)
      : input_(FieldRef::or_body(options["field"])),
        target_(options.has("target") ? FieldRef(options["target"].text()) : input_),
        is_in_place_(!options.has("target")),
        preserve_(options["preserve_existing"].flag()) {
    traits_ = {.is_light = true, .is_cacheable = input_.is_plain_field() && target_.is_plain_field()};
    if (options.has("file")) read_table(options, build.host_info);
    add_all(options["table"]);
    if (options.has("default")) default_ = Value::of_json(options["default"], values_);
  }

  Result apply(Event& event, Context& context) const override {
    if (preserve_ && target_.get(event)) return Result::kPass;
    bool is_found = false;
    const auto translate = [&](Value key) {
      const auto found = key.is_scalar() ? table_.find(key.text()) : table_.end();
      const std::optional<Value> result = found != table_.end() ? found->second : default_;
      is_found = is_found || result;
      return result;
    };
    const auto translate_all = [&](Value value, bool keeps_unknown) -> std::optional<Value> {
      if (value.items().empty()) return translate(value).value_or(keeps_unknown ? value : Value());
      context.items.clear();
      for (const Value item : value.items())
        context.items.push_back(translate(item).value_or(keeps_unknown ? item : Value()));
      return list_of(context.items, context.arena);
    };
    if (is_in_place_ && input_.get(event)) {
      input_.rewrite(event, context.arena, [&](Value value) { return translate_all(value, true); });
    } else {
      const Value result = *translate_all(input_.collect(event, context.arena).value_or(Value()), false);
      if (is_found) target_.set(event, result, context.arena);
    }
    return is_found ? Result::kPass : context.unmatched("the value is not in the table");
  }

 private:
  void add_all(const Json& table) {
    for (const JsonMember& entry : table.members()) {
      table_[values_.copy(entry.key)] = Value::of_json(entry.value, values_);
    }
  }

  void read_table(const Json& options, const HostInfo& host_info) {
    const std::string& path = options["file"].text();
    std::string text;
    try {
      text = host_info.read_file(path);
    } catch (const Error& error) {
      throw error.at("file");
    }
    try {
      if (const std::string name = lower(path); name.ends_with(".csv") || name.ends_with(".tsv")) {
        const TableHeader header{
            options.has("header") ? std::optional(options["header"].flag()) : std::nullopt,
            input_.path().keys().back(), target_.path().keys().back()};
        for (const Member& row : read_lookup_table(values_.copy(text), header, values_))
          table_[row.key] = row.value;
        return;
      }
      const Json table = Json::parse(text);
      if (!table.is_object()) throw Error("expected one JSON object, of keys and their values");
      add_all(table);
    } catch (const Error& error) {
      throw Error("{}: {}", printable(path), error.what()).at("file");
    }
  }

  FieldRef input_;
  FieldRef target_;
  bool is_in_place_;
  bool preserve_;
  Arena values_;
  std::unordered_map<std::string_view, Value> table_;
  std::optional<Value> default_;
};

void check_lookup(const Json& options, const topology::Findings& findings) {
  if (!options.has("table") && !options.has("file")) findings.error("", R"(add "table" or "file")");
}

}  // namespace

InterceptorType lookup_interceptor() {
  return {
      "lookup",
      "Translates a value by a table.",
      {
          input_option(),
          {"target", topology::Type::new_field(),
           "Where the result goes. Without it, in place of the value."},
          {"table", topology::Type::map(topology::Type::any()),
           "The result for each value. It wins over `file`."},
          {"file", topology::Type::watched_file(),
           "A table on the node: a JSON object, or a `.csv` or `.tsv` of two columns. It is read again when "
           "it "
           "changes."},
          {"header", topology::Type::flag(),
           "Whether the first row of a `.csv` names its columns. Without it, a row of such names is "
           "recognised."},
          {"default", topology::Type::any(),
           "The result for other values. Without it, their events pass unchanged."},
          preserve_option(),
      },
      make<Lookup>,
      check_lookup};
}

}  // namespace rollway::interceptors

#include <unordered_map>

#include "shared/base/bom.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/processing/chain.h"
#include "shared/processing/registry.h"
#include "shared/text/delimited.h"

namespace rollway {
namespace {

class Lookup : public Interceptor {
 public:
  Lookup(const Json& options, const Assembly& assembly)
      : input_(Slot::or_body(options["field"])),
        target_(options.has("target") ? Slot(options["target"].text()) : input_),
        is_in_place_(!options.has("target")),
        preserve_(options["preserve_existing"].flag()) {
    traits_ = {.is_light = true, .is_uniform = input_.is_plain_field() && target_.is_plain_field()};
    if (options.has("file")) read_table(options["file"].text(), assembly.surroundings);
    add_all(options["table"]);
    if (options.has("default")) default_ = Value::of_json(options["default"], values_);
  }

  Verdict apply(Event& event, Context& context) const override {
    if (preserve_ && target_.get(event)) return Verdict::kPass;
    const std::optional<std::string_view> key = input_.text(event);
    const auto found = key ? table_.find(*key) : table_.end();
    if (found == table_.end() && !default_) return context.unmatched("the value is not in the table");
    const Value value = found != table_.end() ? found->second : *default_;
    if (is_in_place_) {
      input_.update(event, value, context.arena);
    } else {
      target_.set(event, value, context.arena);
    }
    return Verdict::kPass;
  }

 private:
  void add_all(const Json& table) {
    for (const JsonMember& entry : table.members()) {
      table_[values_.copy(entry.key)] = Value::of_json(entry.value, values_);
    }
  }

  void read_table(const std::string& path, const Surroundings& surroundings) {
    std::string text;
    try {
      text = surroundings.read_file(path);
    } catch (const Error& error) {
      throw Error("file: {}", error.what());
    }
    try {
      if (lower(path).ends_with(".csv")) return add_rows(values_.copy(text));
      const Json table = Json::parse(text);
      if (!table.is_object()) throw Error("expected one JSON object, of keys and their values");
      add_all(table);
    } catch (const Error& error) {
      throw Error("file: {}: {}", printable(path), error.what());
    }
  }

  void add_rows(std::string_view text) {
    text = without_bom(text);
    if (text.find('\0') != std::string_view::npos)
      throw Error("found a NUL byte, as in UTF-16; save it as UTF-8");
    std::vector<Value> values;
    for (size_t line = 1; !text.empty(); ++line) {
      const std::string_view row = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(row.size() + 1, text.size()));
      if (trim(row).empty()) continue;
      const char* fault = split_csv(trim(row), {.trim = true}, values, values_);
      if (fault == nullptr && values.size() != 2) fault = "expected a key, a comma and a value";
      if (fault != nullptr) throw Error("line {}: {}", line, fault);
      table_[values[0].text()] = values[1];
    }
  }

  Slot input_;
  Slot target_;
  bool is_in_place_;
  bool preserve_;
  Arena values_;
  std::unordered_map<std::string_view, Value> table_;
  std::optional<Value> default_;
};

void check_lookup(const Json& options, const Findings& findings) {
  if (!options.has("table") && !options.has("file")) findings.error("", R"(add "table" or "file")");
}

}  // namespace

InterceptorType lookup_interceptor() {
  return {
      "lookup",
      "Translates a value by a table.",
      {
          input_option(),
          {"target", type::new_field(), "Where the result goes. Without it, in place of the value."},
          {"table", type::map(type::any()), "The result for each value. It wins over `file`."},
          {"file", type::watched_file(),
           "A table on the node: a JSON object, or a `.csv` of two columns. It is read again when it "
           "changes."},
          {"default", type::any(), "The result for other values. Without it, their events pass unchanged."},
          preserve_option(),
      },
      make<Lookup>,
      check_lookup};
}

}  // namespace rollway

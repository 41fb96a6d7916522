// The interceptors that read a structured text into many fields.

#include <algorithm>
#include <bitset>
#include <set>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/event/objects.h"
#include "shared/processing/registry.h"
#include "shared/text/delimited.h"

namespace rollway {
namespace {

// Reads its input into a value, and puts that under `target` or merges it into the event's fields.
class Parser : public Interceptor {
 public:
  explicit Parser(const Json& options)
      : input_(Slot::or_body(options["field"])),
        keep_original_(options["keep_original"].flag()),
        preserve_(options["preserve_existing"].flag()) {
    if (options.has("target")) target_.emplace(options["target"].text());
  }

  Verdict apply(Event& event, Context& context) const final {
    const std::optional<std::string_view> text = input_.text(event);
    if (!text || trim(*text).empty()) return Verdict::kPass;
    Value parsed;
    if (const Verdict verdict = parse(*text, parsed, context); verdict != Verdict::kPass) return verdict;
    if (!keep_original_) input_.remove(event, context.arena);
    if (target_) {
      const std::optional<Value> old = target_->is_plain_field() ? target_->get(event) : std::nullopt;
      target_->set(event, old ? merge_objects(*old, parsed, preserve_, context.arena) : parsed,
                   context.arena);
      return Verdict::kPass;
    }
    if (!parsed.is_object())
      return context.fail(R"(the JSON is not an object; give a "target" to take any value)");
    if (!event.has_body()) {
      const Event document = event_of_document(parsed, context.arena);
      event.body = document.body;
      parsed = document.fields;
    }
    event.fields = merge_objects(event.fields, parsed, preserve_, context.arena);
    return Verdict::kPass;
  }

 private:
  virtual Verdict parse(std::string_view text, Value& parsed, Context& context) const = 0;

  Slot input_;
  std::optional<Slot> target_;
  bool keep_original_;
  bool preserve_;
};

std::vector<Option> with_parser_options(std::vector<Option> options) {
  options.insert(options.end(), {
                                    input_option(),
                                    {"target", type::new_field(),
                                     "Where the result goes. Without it, among the event's fields."},
                                    keep_original_option(),
                                    preserve_option(),
                                });
  return options;
}

void check_parser(const Json& options, const Findings& findings) {
  if (!options.has("target")) findings.writes("", "");
}

class ParseJson : public Parser {
 public:
  explicit ParseJson(const Json& options) : Parser(options) {}

 private:
  Verdict parse(std::string_view text, Value& parsed, Context& context) const override {
    const std::optional<Value> value = context.json.read(text, context.arena);
    if (!value) return context.fail(context.json.error());
    parsed = *value;
    return Verdict::kPass;
  }
};

class Csv : public Parser {
 public:
  explicit Csv(const Json& options)
      : Parser(options),
        columns_(Slot::each_of(options["fields"])),
        separator_(options["separator"].text()),
        dialect_{separator_, options["quote"].text()[0], options["trim"].flag()},
        skip_header_(options["skip_header"].flag()),
        strict_(options["strict"].flag()) {}

 private:
  Verdict parse(std::string_view text, Value& parsed, Context& context) const override {
    std::vector<Value>& values = context.items;
    if (const char* fault = split_csv(text, dialect_, values, context.arena)) return context.fail(fault);
    const auto is_name = [](Value value, const Slot& column) { return value.text() == column.name(); };
    if (skip_header_ && std::equal(values.begin(), values.end(), columns_.begin(), columns_.end(), is_name)) {
      return Verdict::kFilter;
    }
    if (strict_ && values.size() < columns_.size())
      return context.fail("the row has fewer values than fields");
    if (strict_ && values.size() > columns_.size())
      return context.fail("the row has more values than fields");
    parsed = Value::of_object();
    for (size_t i = 0; i < std::min(values.size(), columns_.size()); ++i) {
      parsed = columns_[i].path().set(parsed, values[i], context.arena);
    }
    return Verdict::kPass;
  }

  std::vector<Slot> columns_;
  std::string separator_;
  CsvDialect dialect_;
  bool skip_header_;
  bool strict_;
};

void check_csv(const Json& options, const Findings& findings) {
  if (options["separator"].text().empty()) findings.error("separator", R"(this is empty; a tab is "\t")");
  if (options["quote"].text().size() > 1)
    findings.error("quote", R"(give one ASCII character, or "" for none)");
  for (const Json& column : options["fields"].items()) {
    check_with(findings, "fields", [&] {
      if (Slot(column.text()).is_body())
        throw Error(R"(a column cannot be the body; "rename" it afterwards)");
    });
    if (!options.has("target")) findings.writes("fields", column.text());
  }
}

class KeyValue : public Parser {
 public:
  explicit KeyValue(const Json& options)
      : Parser(options),
        value_separator_(options["value_separator"].text()),
        prefix_(options["prefix"].text()),
        include_(names_in(options["include"])),
        exclude_(names_in(options["exclude"])) {
    for (const unsigned char c : options["pair_separators"].text()) is_separator_[c] = true;
  }

 private:
  using Names = std::set<std::string, std::less<>>;

  static Names names_in(const Json& list) {
    const std::vector<std::string> names = list.texts();
    return {names.begin(), names.end()};
  }

  bool starts_with_separator(std::string_view text) const {
    return is_separator_[static_cast<unsigned char>(text[0])];
  }

  // Up to the next pair, or to `also` if that comes first.
  std::string_view take_word(std::string_view& text, std::string_view also) const {
    const std::string_view whole = text;
    while (!text.empty() && !starts_with_separator(text) && (also.empty() || !text.starts_with(also))) {
      text.remove_prefix(1);
    }
    return trim(whole.substr(0, whole.size() - text.size()));
  }

  Verdict parse(std::string_view text, Value& parsed, Context& context) const override {
    context.members.clear();
    bool has_pair = false;
    while (!text.empty()) {
      std::string_view key = take_word(text, value_separator_);
      if (!text.starts_with(value_separator_)) {
        text.remove_prefix(text.empty() ? 0 : 1);
        continue;
      }
      text.remove_prefix(value_separator_.size());
      while (text.starts_with(' ') && !starts_with_separator(text)) text.remove_prefix(1);
      const std::optional<std::string_view> value = text.starts_with('"') || text.starts_with('\'')
                                                        ? take_quoted(text, '\\', context.arena)
                                                        : take_word(text, "");
      if (!value) return context.fail("a quote is not closed");
      has_pair = has_pair || !key.empty();
      if (key.empty() || exclude_.contains(key) || (!include_.empty() && !include_.contains(key))) continue;
      if (!prefix_.empty()) key = context.arena.copy(context.text.assign(prefix_).append(key));
      context.members.push_back({key, Value::of_text(*value)});
    }
    if (!has_pair) return context.unmatched();
    parsed = object_of(context.members, context.arena);
    return Verdict::kPass;
  }

  std::bitset<256> is_separator_;
  std::string value_separator_;
  std::string prefix_;
  Names include_;
  Names exclude_;
};

void check_key_value(const Json& options, const Findings& findings) {
  for (const char* key : {"pair_separators", "value_separator"}) {
    if (options[key].text().empty()) findings.error(key, "this is empty; give at least one character");
  }
  const std::string& separators = options["pair_separators"].text();
  if (std::any_of(separators.begin(), separators.end(), [](char c) { return (c & 0x80) != 0; })) {
    findings.error("pair_separators", "only ASCII characters can part pairs; search_replace others first");
  }
  check_parser(options, findings);
}

}  // namespace

InterceptorType parse_json_interceptor() {
  return {
      "parse_json",
      "Reads JSON into fields. With `keep_original` off, the document's string `message` becomes the body.",
      with_parser_options({}), make<ParseJson>, check_parser};
}

InterceptorType csv_interceptor() {
  return {"csv", "Reads one row of separated values into fields.",
          with_parser_options({
              required("fields", type::list(type::text()), "A name for each column."),
              {"separator", type::text(), ",", "What stands between values."},
              {"quote", type::text(), "\"",
               "The character around a value that holds separators; `\"\"` for none."},
              {"trim", type::flag(), false, "Whether spaces around values are dropped."},
              {"skip_header", type::flag(), false, "Whether a row that equals `fields` is filtered out."},
              {"strict", type::flag(), true, "Whether a row with too few or too many values fails."},
          }),
          make<Csv>, check_csv};
}

InterceptorType key_value_interceptor() {
  return {"key_value",
          "Reads pairs such as `user=ann note=\"two words\"` into fields, and skips other words.",
          with_parser_options({
              {"pair_separators", type::text(), " \t\n",
               "Each of these characters parts one pair from the next."},
              {"value_separator", type::text(), "=", "What stands between a key and its value."},
              {"prefix", type::text(), "", "Put before each key."},
              {"include", type::list(type::text()), "The only keys to take."},
              {"exclude", type::list(type::text()), "Keys to leave out."},
          }),
          make<KeyValue>, check_key_value};
}

}  // namespace rollway

// The interceptors that read a structured text into many fields.

#include <algorithm>
#include <set>

#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/event/objects.h"
#include "shared/interceptors/common/pairs.h"
#include "shared/interceptors/common/registry.h"
#include "shared/text/delimited.h"

namespace rollway::interceptors {
namespace {

// Reads its input into a value, and puts that under `target` or merges it into the event's fields.
class Parser : public Interceptor {
 public:
  explicit Parser(const Json& options)
      : input_(FieldRef::or_body(options["field"])),
        tracks_text_(!options.has("keep_original")),
        keep_original_(tracks_text_ || options["keep_original"].flag()),
        preserve_(options["preserve_existing"].flag()) {
    if (options.has("target")) target_.emplace(options["target"].text());
    is_in_place_ = target_ && input_.is_plain_field() && target_->name() == input_.name();
  }

  Result apply(Event& event, Context& context) const final {
    if (is_in_place_) return read_in_place(event, context);
    size_t count = 0;
    if (input_.any_of(event, [&count](const Value&) { return ++count > 1; }))
      return context.fail("the field has several values; name one, as in items[0].text");
    const bool reads_body = input_.means_body(event);
    const bool has_text = !trim(input_.text(event).value_or("")).empty();
    const Result result = read(event, context);
    if (!tracks_text_ || result != Result::kPass || !has_text) return result;
    if (!reads_body) {
      context.parsed_fields.push_back(&input_.path());
    } else if (!target_ || !target_->is_body()) {
      mark_parsed_body(event, context.arena);
      context.parsed_target = target_ ? &target_->path() : nullptr;
    }
    return result;
  }

 private:
  Result read_in_place(Event& event, Context& context) const {
    Result result = Result::kPass;
    input_.rewrite(event, context.arena, [&](Value value) {
      if (result != Result::kPass || trim(value.text()).empty()) return std::optional(value);
      Value parsed;
      result = parse(value.text(), parsed, context);
      return std::optional(keep_original_ && preserve_ ? value : parsed);
    });
    return result;
  }

  Result read(Event& event, Context& context) const {
    const std::optional<std::string_view> text = input_.text(event);
    if (!text || trim(*text).empty()) return Result::kPass;
    Value parsed;
    if (const Result result = parse(*text, parsed, context); result != Result::kPass) return result;
    if (!keep_original_) input_.remove(event, context.arena);
    if (target_) {
      const std::optional<Value> old = target_->is_plain_field() ? target_->get(event) : std::nullopt;
      target_->set(event, old ? merge_objects(*old, parsed, preserve_, context.arena) : parsed,
                   context.arena);
      return Result::kPass;
    }
    if (!parsed.is_object())
      return context.fail(R"(the JSON is not an object; give a "target" to take any value)");
    if (!event.has_body()) {
      const Event document = codec::event_of_document(parsed, context.arena);
      event.body = document.body;
      parsed = document.fields;
    }
    event.fields = merge_objects(event.fields, parsed, preserve_, context.arena);
    return Result::kPass;
  }

  virtual Result parse(std::string_view text, Value& parsed, Context& context) const = 0;

  FieldRef input_;
  std::optional<FieldRef> target_;
  bool is_in_place_ = false;
  // Without `keep_original`, the text stays only until a later step hides a field. See Chain.
  bool tracks_text_;
  bool keep_original_;
  bool preserve_;
};

std::vector<topology::Option> with_parser_options(std::vector<topology::Option> options,
                                                  topology::Option keep = keep_original_option()) {
  options.insert(options.end(), {
                                    input_option(),
                                    {"target", topology::Type::new_field(),
                                     "Where the result goes. Without it, among the event's fields."},
                                    std::move(keep),
                                    preserve_option(),
                                });
  return options;
}

void check_parser(const Json& options, const topology::Findings& findings) {
  if (!options.has("target")) findings.writes("", "");
}

class ParseJson : public Parser {
 public:
  explicit ParseJson(const Json& options) : Parser(options) {}

 private:
  Result parse(std::string_view text, Value& parsed, Context& context) const override {
    const std::optional<Value> value = context.json.read(text, context.arena);
    if (!value) return context.fail(context.json.error());
    parsed = *value;
    return Result::kPass;
  }
};

class Csv : public Parser {
 public:
  explicit Csv(const Json& options)
      : Parser(options),
        columns_(FieldRef::each_of(options["fields"])),
        separator_(options["separator"].text()),
        dialect_{separator_, options["quote"].text()[0], options["trim"].flag()},
        skip_header_(options["skip_header"].flag()),
        strict_(options["strict"].flag()) {}

 private:
  Result parse(std::string_view text, Value& parsed, Context& context) const override {
    std::vector<Value>& values = context.items;
    if (const char* fault = text::split_csv(text, dialect_, values, context.arena))
      return context.fail(fault);
    const auto is_name = [](Value value, const FieldRef& column) { return value.text() == column.name(); };
    if (skip_header_ && std::equal(values.begin(), values.end(), columns_.begin(), columns_.end(), is_name)) {
      return Result::kFilter;
    }
    if (strict_ && values.size() < columns_.size())
      return context.fail("the row has fewer values than fields");
    if (strict_ && values.size() > columns_.size())
      return context.fail("the row has more values than fields");
    parsed = Value::of_object();
    for (size_t i = 0; i < std::min(values.size(), columns_.size()); ++i) {
      parsed = columns_[i].path().set(parsed, values[i], context.arena);
    }
    return Result::kPass;
  }

  std::vector<FieldRef> columns_;
  std::string separator_;
  text::CsvDialect dialect_;
  bool skip_header_;
  bool strict_;
};

void check_csv(const Json& options, const topology::Findings& findings) {
  if (options["separator"].text().empty()) findings.error("separator", R"(this is empty; a tab is "\t")");
  if (options["quote"].text().size() > 1)
    findings.error("quote", R"(give one ASCII character, or "" for none)");
  for (const Json& column : options["fields"].items()) {
    check_with(findings, "fields", [&] {
      if (FieldRef(column.text()).is_body())
        throw Error(R"(a column cannot be the body; "rename" it afterwards)");
    });
    if (!options.has("target")) findings.writes("fields", column.text());
  }
}

class KeyValue : public Parser {
 public:
  explicit KeyValue(const Json& options)
      : Parser(options),
        reader_(options["pair_separators"].text(), options["value_separator"].text()),
        prefix_(options["prefix"].text()),
        include_(names_in(options["include"])),
        exclude_(names_in(options["exclude"])) {}

 private:
  using Names = std::set<std::string, std::less<>>;

  static Names names_in(const Json& list) {
    const std::vector<std::string> names = list.texts();
    return {names.begin(), names.end()};
  }

  Result parse(std::string_view text, Value& parsed, Context& context) const override {
    context.members.clear();
    bool has_pair = false;
    while (const std::optional<Member> pair = reader_.next(text, context.arena)) {
      has_pair = true;
      std::string_view key = pair->key;
      if (exclude_.contains(key) || (!include_.empty() && !include_.contains(key))) continue;
      if (!prefix_.empty()) key = context.arena.copy(context.text.assign(prefix_).append(key));
      context.members.push_back({key, pair->value});
    }
    if (!has_pair) return context.unmatched();
    parsed = object_of_pairs(context.members, context.arena);
    return Result::kPass;
  }

  PairReader reader_;
  std::string prefix_;
  Names include_;
  Names exclude_;
};

void check_key_value(const Json& options, const topology::Findings& findings) {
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
  return {"parse_json", "Reads JSON into fields. The `json` codec then writes those in place of the body.",
          with_parser_options(
              {}, {"keep_original", topology::Type::flag(),
                   "`true` keeps the text for every codec. `false` removes it, and the "
                   "document's string `message` becomes the body. Without it, a parsed body "
                   "stays only for the `raw` codec, and a `field` until a later step removes or masks one."}),
          make<ParseJson>, check_parser};
}

InterceptorType csv_interceptor() {
  return {
      "csv", "Reads one row of separated values into fields.",
      with_parser_options({
          topology::required("fields", topology::Type::list(topology::Type::text()),
                             "A name for each column."),
          {"separator", topology::Type::text(), ",", "What stands between values."},
          {"quote", topology::Type::text(), "\"",
           "The character around a value that holds separators; `\"\"` for none."},
          {"trim", topology::Type::flag(), false, "Whether spaces around values are dropped."},
          {"skip_header", topology::Type::flag(), false,
           "Whether a row that equals `fields` is filtered out."},
          {"strict", topology::Type::flag(), true, "Whether a row with too few or too many values fails."},
      }),
      make<Csv>, check_csv};
}

InterceptorType key_value_interceptor() {
  return {"key_value",
          "Reads pairs such as `user=ann note=\"two words\"` into fields, and skips other words. A repeated "
          "key gives a list.",
          with_parser_options({
              {"pair_separators", topology::Type::text(), " \t\n",
               "Each of these characters parts one pair from the next."},
              {"value_separator", topology::Type::text(), "=", "What stands between a key and its value."},
              {"prefix", topology::Type::text(), "", "Put before each key."},
              {"include", topology::Type::list(topology::Type::text()), "The only keys to take."},
              {"exclude", topology::Type::list(topology::Type::text()), "Keys to leave out."},
          }),
          make<KeyValue>, check_key_value};
}

}  // namespace rollway::interceptors

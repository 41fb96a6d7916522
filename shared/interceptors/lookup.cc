#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "shared/base/bom.h"
#include "shared/base/text.h"
#include "shared/event/objects.h"
#include "shared/interceptors/common/options.h"
#include "shared/text/delimited.h"
#include "shared/text/utf8.h"

namespace rollway::interceptors {
namespace {

struct LookupOptions : topology::Options {
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target =
      option("target", new_field_type(), "Where the result goes. Without it, in place of the value.");
  std::optional<topology::Entries<Json>> table =
      option("table", Type::map(Type::any()), "The result for each value. It wins over `file`.");
  std::optional<std::string> file = option("file", Type::watched_file(),
                                           "A table on the node: a JSON object, or a `.csv` or `.tsv` of two "
                                           "columns. It is read again when it changes.");
  std::optional<bool> header = option(
      "header", Type::flag(),
      "Whether the first row of a `.csv` names its columns. Without it, a row of such names is recognised.");
  std::optional<Json> fallback =
      option("default", Type::any(), "The result for other values. Without it, their events pass unchanged.");
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const {
    if (!table && !file) findings.error("", R"(add "table" or "file")");
  }

  // A header row often has these as its column names.
  std::string input_name() const { return input.path().keys().back(); }
  std::string target_name() const { return target.value_or(input).path().keys().back(); }
};

struct Row {
  size_t line;
  std::string_view text;
};

// A line break inside a quoted cell does not end a row. Rows with nothing in their cells are left out.
std::vector<Row> rows_of(std::string_view text) {
  std::vector<Row> rows;
  size_t line = 1;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    const size_t first_line = line;
    bool is_quoted = false;
    bool may_open = true;
    for (; at < text.size(); ++at) {
      const char c = text[at];
      const bool is_break = c == '\n' || (c == '\r' && text.substr(at + 1, 1) != "\n");
      if (is_break) ++line;
      if (is_break && !is_quoted) break;
      if (c == '"' && (is_quoted || may_open)) {
        is_quoted = !is_quoted;
        may_open = true;
      } else if (c != ' ') {
        may_open = c == ',' || c == ';' || c == '\t';
      }
    }
    std::string_view row = text.substr(start, at - start);
    if (row.ends_with('\r')) row.remove_suffix(1);
    if (!text::is_utf8(row))
      throw Error(R"(line {}: this is not UTF-8; save the file as "CSV UTF-8")", first_line);
    if (row.find_first_not_of(",;\t \"") != std::string_view::npos) rows.push_back({first_line, row});
  }
  return rows;
}

// Leaves out the empty columns that a spreadsheet adds after the second. Returns an error, or nullptr.
const char* split_row(const Row& row, std::string_view separator, std::vector<Value>& cells, Arena& arena) {
  const char* error = text::split_csv(row.text, {.separator = separator, .trim = true}, cells, arena);
  while (cells.size() > 2 && cells.back().text().empty()) cells.pop_back();
  return error;
}

// Guesses the separator: the one that splits the most rows into two columns, or failing that into more.
std::string_view separator_of(const std::vector<Row>& rows, Arena& arena) {
  constexpr size_t kSample = 100;
  std::string_view best;
  size_t best_score = 0;
  std::vector<Value> cells;
  for (const std::string_view separator : {"\t", ";", ","}) {
    size_t score = 0;
    for (const Row& row : std::span(rows).first(std::min(rows.size(), kSample))) {
      if (split_row(row, separator, cells, arena) == nullptr && cells.size() > 1)
        score += cells.size() == 2 ? 2 : 1;
    }
    if (score > 0 && score == best_score && separator == ",") {
      throw Error(
          R"(line {}: {} splits at a comma and at {}; start the file with the line "sep=," or "sep={}")",
          rows[0].line, quote(rows[0].text), quote(best), printable(best));
    }
    if (score >= best_score) best = separator, best_score = score;
  }
  return best;
}

// In lower case, without spaces and punctuation.
std::string simplified(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return letters;
}

bool is_column_name(std::string_view cell) {
  constexpr std::array<std::string_view, 20> kNames = {
      "key",  "value",   "id",    "code", "name",   "text",   "label",  "description", "from",   "to",
      "host", "service", "owner", "team", "status", "reason", "result", "meaning",     "source", "target"};
  return std::ranges::count(kNames, simplified(cell)) > 0;
}

// Throws Error if the first row could be either a header or an entry.
bool starts_with_header(const std::vector<Member>& entries, size_t line, const LookupOptions& options) {
  const Member& first = entries[0];
  const std::string_view value = first.value.text();
  if (simplified(first.key) == simplified(options.input_name()) ||
      (simplified(first.key) == "key" && simplified(value) == "value") ||
      (options.target_name() != options.input_name() &&
       simplified(value) == simplified(options.target_name()))) {
    return true;
  }
  if (simplified(value) == simplified(options.input_name())) {
    throw Error(R"(line {}: the second column is named {}; put the keys first, or set "header")", line,
                quote(value));
  }
  const auto has_digit = [](const Member& entry) {
    return entry.key.find_first_of("0123456789") != std::string_view::npos;
  };
  const bool stands_out =
      entries.size() > 1 && !has_digit(first) && std::all_of(entries.begin() + 1, entries.end(), has_digit);
  const bool has_names = is_column_name(first.key) && is_column_name(value);
  if (stands_out && (is_column_name(first.key) || is_column_name(value))) return true;
  if (!stands_out && !has_names) return false;
  throw Error(R"(line {}: {} and {} may be column names or an entry; set "header" to true or false)", line,
              quote(first.key), quote(value));
}

// A title or a second row of headings would turn the real header into an entry.
void check_no_lower_header(const std::vector<Member>& entries, const std::vector<Row>& rows,
                           const LookupOptions& options) {
  constexpr size_t kMaxTitleRows = 5;
  for (size_t i = 1; i < std::min(entries.size(), kMaxTitleRows + 1); ++i) {
    const Member& entry = entries[i];
    if ((is_column_name(entry.key) || simplified(entry.key) == simplified(options.input_name())) &&
        (is_column_name(entry.value.text()) ||
         simplified(entry.value.text()) == simplified(options.target_name()))) {
      throw Error(R"(line {}: {} looks like the header; delete the rows above it, or set "header")",
                  rows[i].line, quote(rows[i].text));
    }
  }
}

// A column of whole numbers may have been saved as 200.0, 404.0. Such keys also match without the fraction.
void add_whole_number_keys(std::vector<Member>& entries) {
  const auto has_zero_fraction = [](const Member& entry) {
    const size_t point = entry.key.find_first_not_of("-0123456789");
    return point != 0 && point != std::string_view::npos && entry.key[point] == '.' &&
           entry.key.find_first_not_of('0', point + 1) == std::string_view::npos;
  };
  if (!std::ranges::all_of(entries, has_zero_fraction)) return;
  for (size_t i = 0, count = entries.size(); i < count; ++i)
    entries.push_back({entries[i].key.substr(0, entries[i].key.find('.')), entries[i].value});
}

// The entries of a two-column table as a spreadsheet saves it. They point into `text` or `arena`.
// Throws Error, which names the line and what was found there.
std::vector<Member> read_csv_table(std::string_view text, const LookupOptions& options, Arena& arena) {
  if (text.find('\0') != std::string_view::npos)
    throw Error("found a NUL byte, as in UTF-16; save it as UTF-8");
  std::vector<Row> rows = rows_of(without_bom(text));
  const bool is_declared = !rows.empty() && rows[0].text.size() == 5 && rows[0].text.starts_with("sep=");
  const std::string_view separator = is_declared ? rows[0].text.substr(4) : separator_of(rows, arena);
  if (is_declared) rows.erase(rows.begin());

  std::vector<Member> entries;
  std::vector<Value> cells;
  for (const Row& row : rows) {
    if (const char* error = split_row(row, separator, cells, arena))
      throw Error("line {}: {}", row.line, error);
    if (cells.size() != 2) {
      throw Error("line {}: found {} column{} in {}; expected a key and a value, with {} between them",
                  row.line, cells.size(), cells.size() == 1 ? "" : "s", quote(row.text), quote(separator));
    }
    if (cells[0].text().empty() && !entries.empty() && row.text.starts_with(separator))
      throw Error(R"(line {}: {} has no key; fill it in, or write "" for the empty key)", row.line,
                  quote(row.text));
    entries.push_back({cells[0].text(), cells[1]});
  }
  if (entries.empty()) return entries;
  if (!options.header) check_no_lower_header(entries, rows, options);
  if (options.header ? *options.header : starts_with_header(entries, rows[0].line, options))
    entries.erase(entries.begin());
  add_whole_number_keys(entries);
  return entries;
}

class Lookup : public Interceptor {
 public:
  Lookup(const LookupOptions& options, const BuildContext& build)
      : input_(options.input),
        target_(options.target.value_or(input_)),
        is_in_place_(!options.target),
        preserve_(options.preserve_existing) {
    traits_ = {.is_light = true, .is_cacheable = input_.is_plain_field() && target_.is_plain_field()};
    if (options.file) in_option("file", [&] { add_file(build.host_info.read_file(*options.file), options); });
    if (options.table) add_table(to_json(*options.table));
    if (options.fallback) default_ = Value::of_json(*options.fallback, values_);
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
      if (is_found) context.set(target_, event, result);
    }
    return is_found ? Result::kPass : context.unmatched("the value is not in the table");
  }

 private:
  void add_table(const Json& table) {
    if (!table.is_object()) throw Error("expected one JSON object, of keys and their values");
    for (const JsonMember& entry : table.members())
      table_[values_.copy(entry.key)] = Value::of_json(entry.value, values_);
  }

  void add_file(const std::string& text, const LookupOptions& options) {
    try {
      const std::string name = lower(*options.file);
      if (!name.ends_with(".csv") && !name.ends_with(".tsv")) return add_table(Json::parse(text));
      for (const Member& row : read_csv_table(values_.copy(text), options, values_))
        table_[row.key] = row.value;
    } catch (const Error& error) {
      throw Error("{}: {}", printable(*options.file), error.what());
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

}  // namespace

constexpr InterceptorType lookup_interceptor =
    declare<LookupOptions, Lookup>("Translates a value by a table.");

}  // namespace rollway::interceptors

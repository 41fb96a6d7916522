#include "shared/interceptors/common/lookup_table.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "shared/base/bom.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/json/escape.h"
#include "shared/text/delimited.h"

namespace rollway::interceptors {
namespace {

constexpr std::array<std::string_view, 3> kSeparators = {"\t", ";", ","};

struct Row {
  size_t line;
  std::string_view text;
};

bool is_utf8(std::string_view text) {
  std::string room(json_string_room(text.size()), '\0');
  size_t replaced = 0;
  write_json_string(text, room.data(), replaced);
  return replaced == 0;
}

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
    if (!is_utf8(row)) throw Error(R"(line {}: this is not UTF-8; save the file as "CSV UTF-8")", first_line);
    if (row.find_first_not_of(",;\t \"") != std::string_view::npos) rows.push_back({first_line, row});
  }
  return rows;
}

// Leaves out the empty columns that a spreadsheet adds after the second. Returns a fault, or nullptr.
const char* split_row(const Row& row, std::string_view separator, std::vector<Value>& cells, Arena& arena) {
  const char* fault = text::split_csv(row.text, {.separator = separator, .trim = true}, cells, arena);
  while (cells.size() > 2 && cells.back().text().empty()) cells.pop_back();
  return fault;
}

// The one that gives the most rows two columns, or else several.
std::string_view separator_of(const std::vector<Row>& rows, Arena& arena) {
  constexpr size_t kSample = 100;
  std::string_view best;
  size_t best_score = 0;
  std::vector<Value> cells;
  for (const std::string_view separator : kSeparators) {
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
std::string plain(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return letters;
}

bool is_column_name(std::string_view cell) {
  constexpr std::array<std::string_view, 20> kNames = {
      "key",  "value",   "id",    "code", "name",   "text",   "label",  "description", "from",   "to",
      "host", "service", "owner", "team", "status", "reason", "result", "meaning",     "source", "target"};
  return std::ranges::count(kNames, plain(cell)) > 0;
}

bool starts_with_header(const std::vector<Member>& entries, size_t line, const TableHeader& header) {
  const Member& first = entries[0];
  const std::string_view value = first.value.text();
  if (plain(first.key) == plain(header.field) || (plain(first.key) == "key" && plain(value) == "value") ||
      (header.target != header.field && plain(value) == plain(header.target))) {
    return true;
  }
  if (plain(value) == plain(header.field)) {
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
                           const TableHeader& header) {
  constexpr size_t kMaxTitleRows = 5;
  for (size_t i = 1; i < std::min(entries.size(), kMaxTitleRows + 1); ++i) {
    const Member& entry = entries[i];
    if ((is_column_name(entry.key) || plain(entry.key) == plain(header.field)) &&
        (is_column_name(entry.value.text()) || plain(entry.value.text()) == plain(header.target))) {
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

}  // namespace

std::vector<Member> read_lookup_table(std::string_view text, const TableHeader& header, Arena& arena) {
  if (text.find('\0') != std::string_view::npos)
    throw Error("found a NUL byte, as in UTF-16; save it as UTF-8");
  std::vector<Row> rows = rows_of(without_bom(text));
  const bool is_declared = !rows.empty() && rows[0].text.size() == 5 && rows[0].text.starts_with("sep=");
  const std::string_view separator = is_declared ? rows[0].text.substr(4) : separator_of(rows, arena);
  if (is_declared) rows.erase(rows.begin());

  std::vector<Member> entries;
  std::vector<Value> cells;
  for (const Row& row : rows) {
    if (const char* fault = split_row(row, separator, cells, arena))
      throw Error("line {}: {}", row.line, fault);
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
  if (!header.is_present) check_no_lower_header(entries, rows, header);
  if (header.is_present ? *header.is_present : starts_with_header(entries, rows[0].line, header))
    entries.erase(entries.begin());
  add_whole_number_keys(entries);
  return entries;
}

}  // namespace rollway::interceptors

#include <optional>

#include "shared/json/escape.h"
#include "shared/json/json.h"

namespace rollway {
namespace {

// RapidJSON's writer passes invalid UTF-8 through, and file names and errors can hold any bytes.
void write_text(std::string_view text, std::string& out) {
  const size_t start = out.size();
  size_t replaced = 0;
  out.resize(start + json_string_room(text.size()));
  out.resize(write_json_string(text, out.data() + start, replaced) - out.data());
}

void break_line(std::optional<size_t> indent, std::string& out) {
  if (indent) out.append("\n").append(*indent, ' ');
}

void write(const Json& json, std::optional<size_t> indent, std::string& out) {
  if (json.is_text()) return write_text(json.text(), out);
  if (!json.is_list() && !json.is_object()) {
    out += json.is_null() ? std::string_view("null") : json.text();
    return;
  }
  const std::optional<size_t> inner = indent ? std::optional(*indent + 2) : std::nullopt;
  const size_t count = json.items().size() + json.members().size();
  out += json.is_list() ? '[' : '{';
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    break_line(inner, out);
    if (json.is_object()) {
      write_text(json.members()[i].key, out);
      out += indent ? ": " : ":";
    }
    write(json.is_list() ? json.items()[i] : json.members()[i].value, inner, out);
  }
  if (count > 0) break_line(indent, out);
  out += json.is_list() ? ']' : '}';
}

}  // namespace

std::string Json::dump() const {
  std::string out;
  write(*this, std::nullopt, out);
  return out;
}

std::string Json::pretty() const {
  std::string out;
  write(*this, 0, out);
  return out;
}

}  // namespace rollway

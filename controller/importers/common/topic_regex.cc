#include "controller/importers/common/regex_atoms.h"
#include "shared/base/text.h"
#include "shared/text/regex.h"

namespace rollway::importers {
namespace {

// All that a topic's name can hold, in an order that needs no escapes between brackets.
constexpr std::string_view kAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_.-";

// Names have so few characters that any class can be spelt out by trying each.
std::string take_atom(AtomReader& reader) {
  const std::string atom = reader.atom();
  const text::Regex regex(atom);
  std::string members;
  for (const char& c : kAlphabet) {
    if (regex.search({&c, 1}) == text::Regex::Result::kMatch) members += c;
  }
  if (members.empty()) throw Error("{} matches nothing in the name of a topic", quote(atom));
  if (members.size() == 1) return literal_regex(members);
  members = replace_all(members, kAlphabet.substr(0, 10), "0-9");
  members = replace_all(members, kAlphabet.substr(10, 26), "A-Z");
  return "[" + replace_all(members, kAlphabet.substr(36, 26), "a-z") + "]";
}

std::string take_token(AtomReader& reader) {
  const std::string_view start = reader.rest;
  const auto not_posix = [start] {
    return Error("librdkafka takes POSIX regexes, which cannot express the start of {}", quote(start));
  };
  if (start.find_first_of("*+?{") == 0) {
    reader.rest.remove_prefix(1);
    const std::string count = start[0] == '{' ? reader.take_through('}') + "}" : "";
    if (reader.take("+")) throw not_posix();
    // A lazy repeat matches the same whole names.
    reader.take("?");
    return start[0] + count;
  }
  if (reader.take("(?:")) return "(";
  if (reader.take("(?")) {
    if (!reader.take("<") || reader.take("=") || reader.take("!")) throw not_posix();
    reader.take_through('>');
    return "(";
  }
  if (start.find_first_of("()|.^$") != 0) return take_atom(reader);
  reader.rest.remove_prefix(1);
  return {start[0]};
}

}  // namespace

std::string translate_topic_regex(std::string_view pattern) {
  // This throws for an invalid pattern, so the code below need only look for what POSIX lacks.
  translate_regex(pattern, Dialect::kJava);
  AtomReader reader(pattern, Dialect::kJava);
  std::string posix;
  while (!reader.rest.empty()) posix += take_token(reader);
  return contains(posix, "|") ? "^(" + posix + ")$" : anchored(posix);
}

}  // namespace rollway::importers

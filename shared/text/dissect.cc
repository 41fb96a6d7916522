#include "shared/text/dissect.h"

#include <algorithm>

#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"

namespace rollway::text {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxKeys = 1024;
constexpr std::string_view kModifiers = "+?*&";

// Takes the text up to the next key.
std::string take_delimiter(std::string_view& pattern) {
  const std::string_view delimiter = pattern.substr(0, pattern.find("%{"));
  pattern.remove_prefix(delimiter.size());
  return std::string(delimiter);
}

bool take_padding(std::string_view& text) {
  if (!text.ends_with("->")) return false;
  text.remove_suffix(2);
  return true;
}

// Takes a suffix such as "/2" off `text`. Returns 0 if there is none.
size_t take_number(std::string_view& text, char mark, std::string_view key) {
  const size_t at = text.rfind(mark);
  const std::optional<size_t> number = at == kNone ? std::nullopt : parse_number<size_t>(text.substr(at + 1));
  if (!number) return 0;
  if (*number == 0) throw Error("in {}, the number after '{}' must be at least 1", quote(key), mark);
  text = text.substr(0, at);
  return *number;
}

}  // namespace

[[gnu::cold]] Dissect::Key Dissect::parse_key(std::string_view written) {
  Key key{std::string(written)};
  std::string_view text = written.substr(2, written.size() - 3);
  if (text.find_first_of(kModifiers) == 0) {
    key.modifier = text[0];
    text.remove_prefix(1);
  }
  key.is_padded = take_padding(text);
  if (const size_t bar = text.rfind('|'); bar != kNone) {
    key.type = text.substr(bar + 1);
    text = text.substr(0, bar);
    if (take_padding(text)) key.is_padded = true;
  }
  key.length = take_number(text, '#', written);
  key.order = take_number(text, '/', written);
  if (key.order != 0 && key.modifier != '+')
    throw Error("{} has an order but does not append; put '+' before its name", quote(written));
  if (text.find_first_of(kModifiers) != kNone || text.find("->") != kNone)
    throw Error("{} has a modifier in its name; write one of + ? * & first, and -> last", quote(written));
  if (text.find(':') != kNone)
    throw Error("{} looks like grok; write %{{name}}, or %{{name|integer}} for a type", quote(written));
  if (text.empty() && key.modifier != 0 && key.modifier != '?')
    throw Error("{} needs a name", quote(written));
  if (text.empty()) key.modifier = '?';
  // Logstash writes a.b as [a][b].
  key.name = text.starts_with('[') && text.ends_with(']')
                 ? replace_all(text.substr(1, text.size() - 2), "][", ".")
                 : std::string(text);
  return key;
}

[[gnu::cold]] Dissect::Dissect(std::string_view pattern, const std::optional<std::string>& append_separator)
    : prefix_(take_delimiter(pattern)) {
  while (!pattern.empty()) {
    const size_t close = pattern.find('}');
    const size_t next = pattern.find("%{", 2);
    if (close == kNone || next < close)
      throw Error("the key {} has no closing '}}'", quote(pattern.substr(0, next)));
    if (keys_.size() == kMaxKeys) throw Error("the pattern has more than {} keys", kMaxKeys);
    Key& key = keys_.emplace_back(parse_key(pattern.substr(0, close + 1)));
    pattern.remove_prefix(close + 1);
    key.delimiter = take_delimiter(pattern);
    if (key.delimiter.empty() && key.length == 0 && !pattern.empty())
      throw Error("nothing separates {} from the next key; put a delimiter between them", quote(key.written));
  }
  if (keys_.empty()) throw Error(R"(the pattern has no key; write one as "%{name}")");
  for (size_t i = 0; i < keys_.size(); ++i) add_output(i, append_separator);
}

[[gnu::cold]] void Dissect::add_output(size_t index, const std::optional<std::string>& append_separator) {
  const Key& key = keys_[index];
  if (key.modifier == '?') return;
  if (key.modifier == '*') {
    if (std::ranges::none_of(
            keys_, [&key](const Key& other) { return other.modifier == '&' && other.name == key.name; }))
      throw Error("{} names a field that has no value; add %{{&{}}}", quote(key.written),
                  printable(key.name));
    return;
  }
  const std::string& before = index == 0 ? prefix_ : keys_[index - 1].delimiter;
  const Piece piece{index, append_separator.value_or(before.empty() ? " " : before), key.order};
  if (key.modifier == '&') {
    outputs_.push_back({key.name, {piece}, key.type, find_name_of(key)});
    return;
  }
  const auto same = std::ranges::find_if(
      outputs_, [&key](const Output& output) { return !output.name_index && output.name == key.name; });
  if (same == outputs_.end()) {
    outputs_.push_back({key.name, {piece}, key.type});
    return;
  }
  const auto is_plain = [this](const Piece& other) { return keys_[other.index].modifier == 0; };
  if (key.modifier != '+' && std::ranges::any_of(same->pieces, is_plain))
    throw Error("{} occurs twice; write %{{+{}}} to append, or %{{}} to skip", quote(key.written),
                printable(key.name));
  const auto in_order = std::ranges::upper_bound(same->pieces, piece.order, {}, &Piece::order);
  same->pieces.insert(key.modifier == '+' ? in_order : same->pieces.begin(), piece);
  if (!key.type.empty()) same->type = key.type;
}

// The specification pairs '&' with '*'. Logstash and Filebeat also pair it with '?' or a plain key.
size_t Dissect::find_name_of(const Key& reference) const {
  for (const char modifier : {'*', '?', '\0'}) {
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (keys_[i].modifier == modifier && keys_[i].name == reference.name) return i;
    }
  }
  throw Error("{} is a value that has no name; add %{{*{}}}", quote(reference.written),
              printable(reference.name));
}

bool Dissect::split(std::string_view text, std::vector<Value>& values) const {
  if (!text.starts_with(prefix_)) return false;
  text.remove_prefix(prefix_.size());
  values.resize(keys_.size());
  Value* value = values.data();
  for (const Key& key : keys_) {
    const std::string_view delimiter = key.delimiter;
    size_t end = text.size();
    if (key.length != 0) {
      end = key.length;
      if (end > text.size() || !text.substr(end).starts_with(delimiter)) return false;
      if (delimiter.empty() && &key == &keys_.back() && end != text.size()) return false;
    } else if (!delimiter.empty()) {
      end = delimiter.size() == 1 ? text.find(delimiter[0]) : text.find(delimiter);
      if (end == kNone) return false;
    }
    *value++ = Value::of_text({text.data(), end});
    text.remove_prefix(end + delimiter.size());
    while (key.is_padded && !delimiter.empty() && text.starts_with(delimiter))
      text.remove_prefix(delimiter.size());
  }
  return true;
}

}  // namespace rollway::text

#include "shared/codec/json_reader.h"

#include <rapidjson/reader.h>

#include <algorithm>

#include "shared/base/bom.h"
#include "shared/base/digits.h"
#include "shared/event/objects.h"
#include "shared/event/parsed_body.h"
#include "shared/json/parse.h"

namespace rollway::codec {
namespace {

// RapidJSON's handler. The members and items of all open containers are on one stack, where
// they follow the entry that will hold their container.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(std::vector<Member>& open, Arena& arena) : open_(open), arena_(arena) {}

  bool Null() { return add({}); }
  bool Bool(bool flag) { return add(Value::of_flag(flag)); }
  bool RawNumber(const char* digits, unsigned size, bool) { return add(Value::of_number({digits, size})); }
  bool String(const char* text, unsigned size, bool) { return add(Value::of_text({text, size})); }
  bool Key(const char* text, unsigned size, bool) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return ++depth_ <= kMaxJsonDepth && add({}); }
  bool StartArray() { return StartObject(); }
  bool EndObject(unsigned count) { return close(object_of(std::span(open_).last(count), arena_), count); }
  bool EndArray(unsigned count) {
    auto* items = arena_.allocate_array<Value>(count);
    std::transform(open_.end() - count, open_.end(), items, [](const Member& item) { return item.value; });
    return close(Value::of_list({items, count}), count);
  }

 private:
  bool add(Value value) {
    open_.push_back({key_, value});
    return true;
  }

  bool close(Value container, size_t count) {
    open_.resize(open_.size() - count);
    open_.back().value = container;
    --depth_;
    return true;
  }

  std::vector<Member>& open_;
  Arena& arena_;
  std::string_view key_;
  size_t depth_ = 0;
};

const char* explain(rapidjson::ParseErrorCode code) {
  static_assert(kMaxJsonDepth == 64);
  switch (code) {
    case rapidjson::kParseErrorTermination:
      return "the JSON is nested deeper than 64 levels";
    case rapidjson::kParseErrorNumberTooBig:
      return "a number in the JSON is beyond 1e308";
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "text follows the end of the JSON";
    default:
      return "the text is not JSON";
  }
}

enum class Surrogate { kNone, kHigh, kLow };

// Classifies the escape at the start of `text`.
Surrogate surrogate_at(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return Surrogate::kNone;
  const unsigned unit = parse_number<unsigned>(text.substr(2, 4), 16).value_or(0);
  if (unit < 0xD800 || unit > 0xDFFF) return Surrogate::kNone;
  return unit < 0xDC00 ? Surrogate::kHigh : Surrogate::kLow;
}

size_t non_finite_length(std::string_view text) {
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  for (const std::string_view word : {"NaN", "Infinity"}) {
    if (text.substr(sign).starts_with(word)) return sign + word.size();
  }
  return 0;
}

// Copies `text`, replacing lone surrogates, NaN and Infinity. Returns whether it replaced any.
bool repair(std::string_view text, std::string& out) {
  out.clear();
  bool is_changed = false;
  bool is_in_string = false;
  bool is_in_document = false;
  while (!text.empty()) {
    size_t length = 1;
    std::string_view replacement;
    if (text[0] == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string && text[0] == '\\') {
      const Surrogate half = surrogate_at(text);
      const bool is_pair = half == Surrogate::kHigh && surrogate_at(text.substr(6)) == Surrogate::kLow;
      length = is_pair ? 12 : half != Surrogate::kNone ? 6 : std::min<size_t>(2, text.size());
      if (length == 6) replacement = "\\ufffd";
    } else if (!is_in_string) {
      if (text[0] == '{' || text[0] == '[') is_in_document = true;
      if (const size_t word = is_in_document ? non_finite_length(text) : 0)
        length = word, replacement = "null";
    }
    out += replacement.empty() ? text.substr(0, length) : replacement;
    is_changed = is_changed || !replacement.empty();
    text.remove_prefix(length);
  }
  return is_changed;
}

}  // namespace

std::optional<Value> JsonReader::read(std::string_view text, Arena& arena) {
  text = without_bom(text);
  const auto has = [text](std::string_view part) { return text.find(part) != std::string_view::npos; };
  // RapidJSON turns a lone low surrogate into bytes that are not UTF-8, without an error.
  if (has("\\ud") || has("\\uD")) return read_strictly(repair(text, repaired_) ? repaired_ : text, arena);
  const std::optional<Value> value = read_strictly(text, arena);
  if (value || !(has("NaN") || has("Infinity")) || !repair(text, repaired_)) return value;
  return read_strictly(repaired_, arena);
}

std::optional<Value> JsonReader::read_strictly(std::string_view text, Arena& arena) {
  // Strings are unescaped in place in this copy.
  char* copy = arena.allocate(text.size() + 1);
  *std::copy(text.begin(), text.end(), copy) = '\0';
  rapidjson::InsituStringStream stream(copy);
  open_.clear();
  Builder builder(open_, arena);
  // RapidJSON's own conversion of numbers crashes on absurd exponents.
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  // RapidJSON stops at any NUL, so check that it read the whole text.
  if (!result.IsError() && stream.Tell() == text.size()) return open_[0].value;
  error_ = explain(result.IsError() ? result.Code() : rapidjson::kParseErrorDocumentRootNotSingular);
  arena.shrink(copy + text.size() + 1, copy);
  return std::nullopt;
}

Event event_of_document(Value document, Arena& arena) {
  document = without_metadata(document, kParsedBody, arena);
  const Value* message = document.find("message");
  if (message == nullptr || !message->is_text()) return {.fields = document};
  return {message->text(), document.without("message", arena)};
}

}  // namespace rollway::codec

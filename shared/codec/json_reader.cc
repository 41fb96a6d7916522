#include "shared/codec/json_reader.h"

#include <rapidjson/reader.h>

#include <algorithm>

#include "shared/base/bom.h"
#include "shared/event/objects.h"
#include "shared/json/parse.h"

namespace rollway {
namespace {

// RapidJSON's handler. The members and items of all open containers stand on one stack, each container's
// above the entry that will hold the container itself.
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
  bool StartObject() { return ++depth_ <= kDeepestJson && add({}); }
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
  static_assert(kDeepestJson == 64);
  switch (code) {
    case rapidjson::kParseErrorTermination:
      return "the JSON is nested deeper than 64 levels";
    case rapidjson::kParseErrorNumberTooBig:
      return "a number in the JSON is beyond 1e308";
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "text follows the end of the JSON";
    case rapidjson::kParseErrorStringUnicodeSurrogateInvalid:
      return "a string in the JSON has half a surrogate pair";
    default:
      return "the text is not JSON";
  }
}

}  // namespace

std::optional<Value> JsonReader::read(std::string_view text, Arena& arena) {
  text = without_bom(text);
  // Strings are unescaped where they stand in this copy.
  char* copy = arena.allocate(text.size() + 1);
  *std::copy(text.begin(), text.end(), copy) = '\0';
  rapidjson::InsituStringStream stream(copy);
  open_.clear();
  Builder builder(open_, arena);
  // RapidJSON's own conversion of numbers crashes on absurd exponents.
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  // It takes any NUL for the end.
  if (!result.IsError() && stream.Tell() == text.size()) return open_[0].value;
  error_ = explain(result.IsError() ? result.Code() : rapidjson::kParseErrorDocumentRootNotSingular);
  arena.shrink(copy + text.size() + 1, copy);
  return std::nullopt;
}

Event event_of_document(Value document, Arena& arena) {
  const Value* message = document.find("message");
  if (message == nullptr || !message->is_text()) return {.fields = document};
  return {message->text(), document.without("message", arena)};
}

}  // namespace rollway

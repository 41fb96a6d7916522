#include "shared/json/parse.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "shared/base/bom.h"

namespace rollway {
namespace {

// Turns offsets, asked for in rising order, into lines and columns in one pass.
class Locator {
 public:
  explicit Locator(std::string_view text) : text_(text) {}

  Location at(size_t offset) {
    for (; offset_ < std::min(offset, text_.size()); ++offset_) {
      if (text_[offset_] == '\n') {
        location_ = {location_.line + 1, 1};
      } else if ((text_[offset_] & 0xC0) != 0x80) {
        ++location_.column;
      }
    }
    return location_;
  }

 private:
  std::string_view text_;
  size_t offset_ = 0;
  Location location_{1, 1};
};

// RapidJSON's handler. It is told of a token only at its end, so the start is found by skipping
// what may stand between tokens, from the end of the one before.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(std::string_view text, const rapidjson::MemoryStream& stream)
      : text_(text), stream_(stream), locator_(text) {}

  bool Null() { return add(Json()); }
  bool Bool(bool flag) { return add(flag); }
  bool RawNumber(const char* digits, unsigned size, bool) { return add(Json::number({digits, size})); }
  bool String(const char* text, unsigned size, bool) { return add(std::string(text, size)); }
  bool Key(const char* text, unsigned size, bool) {
    open_.back().members().push_back({{text, size}, Json(), token()});
    return true;
  }
  bool StartObject() { return open(Json::object()); }
  bool StartArray() { return open(Json::list()); }
  bool EndObject(unsigned) { return close(); }
  bool EndArray(unsigned) { return close(); }

  Json take() { return std::move(root_); }

 private:
  Location token() {
    size_t start = end_;
    while ((start = text_.find_first_not_of(" \t\r\n,:", start)) < text_.size() && text_[start] == '/') {
      const std::string_view closer = text_[start + 1] == '*' ? "*/" : "\n";
      start = text_.find(closer, start + 2) + closer.size();
    }
    end_ = std::max(stream_.Tell(), start + 1);
    return locator_.at(start);
  }

  bool add(Json value) {
    value.location = token();
    return attach(std::move(value));
  }

  bool open(Json value) {
    value.location = token();
    if (open_.size() == kMaxJsonDepth) {
      throw JsonError(value.location,
                      fmt::format("nested deeper than the limit of {} levels", kMaxJsonDepth));
    }
    open_.push_back(std::move(value));
    return true;
  }

  bool close() {
    token();
    Json value = std::move(open_.back());
    open_.pop_back();
    return attach(std::move(value));
  }

  bool attach(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().is_list()) {
      open_.back().push(std::move(value));
    } else {
      open_.back().members().back().value = std::move(value);
    }
    return true;
  }

  std::string_view text_;
  const rapidjson::MemoryStream& stream_;
  Locator locator_;
  size_t end_ = 0;
  std::vector<Json> open_;
  Json root_;
};

std::string explain(rapidjson::ParseErrorCode code, std::string_view rest) {
  if (code == rapidjson::kParseErrorDocumentEmpty) return "there is no JSON here; the text is empty";
  if (rest.empty()) return "the text ends too early; close each { [ \" and /*";
  if (rest.starts_with('#')) return "a comment starts with //, not #";
  if (rest.starts_with('\'') || rest.starts_with("\xE2\x80")) return "put text in straight double quotes";
  if (rest.starts_with("\xC2\xA0")) return "this is a no-break space; replace it with a plain space";
  switch (code) {
    case rapidjson::kParseErrorObjectMissName:
      return "expected a key; put it in double quotes";
    case rapidjson::kParseErrorObjectMissColon:
      return "expected ':' after the key";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket:
      return "expected ',' or '}'; is a comma missing before this?";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket:
      return "expected ',' or ']'; is a comma missing before this?";
    case rapidjson::kParseErrorValueInvalid:
      return "expected a value; text, sizes and durations go in double quotes";
    case rapidjson::kParseErrorStringEscapeInvalid:
      return R"(bad escape or line break in a string; write a backslash twice, as in "\\d", and close the quotes)";
    case rapidjson::kParseErrorStringInvalidEncoding:
      return "this is not UTF-8; save the file as UTF-8";
    case rapidjson::kParseErrorUnspecificSyntaxError:
      return "a comment is written // like this, or /* like this */";
    case rapidjson::kParseErrorDocumentRootNotSingular:
      return "text follows the end of the document; is there a '}' too many?";
    default:
      return rapidjson::GetParseError_En(code);
  }
}

}  // namespace

Json Json::parse(std::string_view text) {
  text = without_bom(text);
  // RapidJSON would take a NUL for the end of the text.
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    throw JsonError(Locator(text).at(nul), "found a NUL byte, as in UTF-16; save the file as UTF-8");
  }
  // It also wants a line break after a last // comment.
  const std::string ended = std::string(text) + '\n';
  // Numbers stay text: that keeps their digits, and RapidJSON's conversion crashes on absurd exponents.
  constexpr unsigned kFlags = rapidjson::kParseCommentsFlag | rapidjson::kParseTrailingCommasFlag |
                              rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseValidateEncodingFlag;
  rapidjson::MemoryStream stream(ended.data(), ended.size());
  Builder builder(ended, stream);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.IsError()) {
    const size_t offset = std::min(result.Offset(), text.size());
    throw JsonError(Locator(text).at(offset), explain(result.Code(), text.substr(offset)));
  }
  return builder.take();
}

}  // namespace rollway

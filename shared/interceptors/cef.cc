#include <cctype>
#include <map>

#include "shared/base/bom.h"
#include "shared/interceptors/common/pairs.h"
#include "shared/interceptors/common/value_parser.h"

namespace rollway::interceptors {
namespace {

struct CefOptions : topology::Options {
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = option("target", new_field_type(), "cef", "Where the result goes.");
  bool labels = option("labels", Type::flag(), true,
                       "Whether a pair such as `cs1=x cs1Label=rule` becomes `rule` in `custom`.");
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);
};

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kMark = "CEF:";

enum HeaderField { kVersion, kVendor, kProduct, kDeviceVersion, kClassId, kName, kSeverity, kHeaderSize };

// Where "CEF:0|" starts, with any version, or kNone.
size_t find_start(std::string_view text) {
  for (size_t at = text.find(kMark); at != kNone; at = text.find(kMark, at + 1)) {
    const size_t end = text.find_first_not_of("0123456789. ", at + kMark.size());
    if (end != kNone && text[end] == '|' && text[end - 1] >= '0' && text[end - 1] <= '9') return at;
  }
  return kNone;
}

// A backslash stays unless one of `escapes` follows it, since many devices do not escape theirs.
std::string_view unescape(std::string_view text, std::string_view escapes, Arena& arena) {
  if (text.find('\\') == kNone) return text;
  char* const start = arena.allocate(text.size());
  char* end = start;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '\\' && i + 1 < text.size() && escapes.find(text[i + 1]) != kNone) {
      c = text[++i];
      if (c == 'n') c = '\n';
      if (c == 'r') c = '\r';
    }
    *end++ = c;
  }
  return {start, end};
}

// Leaves the extension in `text`. False if the header is cut short.
bool take_header(std::string_view& text, std::array<std::string_view, kHeaderSize>& header, Arena& arena) {
  for (std::string_view& field : header) {
    size_t end = 0;
    while (end < text.size() && text[end] != '|') end += text[end] == '\\' ? 2 : 1;
    // Without an extension, some devices leave out the last bar.
    if (end >= text.size() && (&field != &header.back() || text.empty() || text.find('=') != kNone))
      return false;
    field = unescape(trim(text.substr(0, end)), "\\|", arena);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return true;
}

bool is_key_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ',' || c == '-' || c == '[' || c == ']';
}

// The next key that starts at or after `from`: a word that follows a space and ends at '='. Any other '=' is
// part of a value, escaped or not. Empty, at the end of the text, if there is none.
std::string_view find_key(std::string_view text, size_t from) {
  for (size_t end = text.find('=', from); end != kNone; end = text.find('=', end + 1)) {
    size_t start = end;
    while (start > from && is_key_character(text[start - 1])) --start;
    const bool is_word = std::isalnum(static_cast<unsigned char>(text[start])) != 0 || text[start] == '_';
    if (is_word && (start == 0 || text[start - 1] == ' ')) return text.substr(start, end - start);
  }
  return text.substr(text.size());
}

// Puts the pairs in Context::members.
Result read_extension(std::string_view text, Context& context) {
  context.members.clear();
  const size_t max_pairs = max_pair_count(text.size(), context);
  std::string_view key = find_key(text, 0);
  if (key.data() != text.data()) return context.fail("the CEF extension does not start with a key");
  while (!key.empty()) {
    if (context.members.size() == max_pairs) return context.too_large();
    const size_t start = key.end() - text.begin() + 1;
    const std::string_view next = find_key(text, start);
    // One space separates pairs, and any before it belong to the value.
    const size_t end = next.empty() ? text.size() : next.begin() - text.begin() - 1;
    context.members.push_back(
        {key, Value::of_text(unescape(text.substr(start, end - start), "\\=|nr", context.arena))});
    key = next;
  }
  context.growth.charge(text.size(), context.members.size() * sizeof(Member));
  return Result::kPass;
}

// Removes each pair that has a label, and that label. Returns those values by their labels.
Value take_labelled(std::vector<Member>& pairs, Arena& arena) {
  constexpr std::string_view kSuffix = "Label";
  struct Label {
    const Member* pair;
    bool is_used = false;
  };
  std::map<std::string_view, Label> labels;
  for (const Member& pair : pairs) {
    if (pair.key.ends_with(kSuffix) && !pair.value.text().empty())
      labels.emplace(pair.key.substr(0, pair.key.size() - kSuffix.size()), Label{&pair});
  }
  if (labels.empty()) return {};
  std::vector<Member> labelled;
  for (Member& pair : pairs) {
    const auto label = pair.key.ends_with(kSuffix) ? labels.end() : labels.find(pair.key);
    if (label == labels.end()) continue;
    labelled.push_back({label->second.pair->value.text(), pair.value});
    label->second.is_used = true;
    pair.key = {};
  }
  for (const auto& [key, label] : labels) {
    if (label.is_used) pairs[label.pair - pairs.data()].key = {};
  }
  std::erase_if(pairs, [](const Member& pair) { return pair.key.empty(); });
  return object_of_pairs(labelled, arena);
}

class Cef : public ValueParser<CefOptions> {
 public:
  explicit Cef(CefOptions options) : ValueParser(std::move(options), "original") {}

 private:
  Result describe(std::string_view text, Value& parsed, Context& context) const override {
    Arena& arena = context.arena;
    const size_t start = find_start(text);
    if (start == kNone) return context.fail("the text is not CEF");
    std::string_view rest = text.substr(start + kMark.size());
    std::array<std::string_view, kHeaderSize> header;
    if (!take_header(rest, header, arena)) return context.fail("the CEF header has fewer than seven fields");
    if (const Result result = read_extension(trim(rest), context); result != Result::kPass) return result;
    const Value custom = options_.labels ? take_labelled(context.members, arena) : Value();

    ObjectBuilder device;
    device.add("vendor", header[kVendor]);
    device.add("product", header[kProduct]);
    device.add("version", header[kDeviceVersion]);
    device.add("event_class_id", header[kClassId]);
    ObjectBuilder object;
    std::string_view prefix = without_bom(text.substr(0, start));
    // RFC 5424 puts a byte order mark between its header and the message.
    if (prefix.ends_with(kBom)) prefix.remove_suffix(kBom.size());
    object.add("prefix", trim(prefix));
    object.add("version", header[kVersion]);
    object.add("device", device.finish(arena));
    object.add("name", header[kName]);
    object.add("severity", header[kSeverity]);
    object.add("extensions", object_of_pairs(context.members, arena));
    object.add("custom", custom);
    parsed = object.finish(arena);
    return Result::kPass;
  }
};

}  // namespace

constexpr InterceptorType cef_interceptor = declare<CefOptions, Cef>(
    "Reads the header and the extension of ArcSight's Common Event Format, also behind a syslog header.");

}  // namespace rollway::interceptors

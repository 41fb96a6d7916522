#include <bitset>
#include <cctype>

#include "shared/base/digits.h"
#include "shared/base/url.h"
#include "shared/interceptors/common/pairs.h"
#include "shared/interceptors/common/value_parser.h"
#include "shared/text/network.h"

namespace rollway::interceptors {
namespace {

enum class Part {
  kScheme,
  kUsername,
  kPassword,
  kDomain,
  kPort,
  kPath,
  kExtension,
  kQuery,
  kParams,
  kFragment
};
enum class Decoding { kPercent, kForm };

struct ParseUrlOptions : topology::Options {
  FieldRef input = input_option(*this);
  std::optional<FieldRef> target = option("target", new_field_type(), "url", "Where the result goes.");
  std::vector<Part> fields =
      option("fields",
             Type::list(Type::choice<Part>({"scheme", "username", "password", "domain", "port", "path",
                                            "extension", "query", "params", "fragment"})),
             Json::parse(R"(["scheme", "username", "domain", "port", "path", "params", "fragment"])"),
             "The parts to take. `params` is the decoded query as an object, and `query` is its text.");
  std::optional<Decoding> decode_only = option(
      "decode_only", Type::choice<Decoding>({"percent", "form"}),
      "Gives any text with its escapes decoded, in place of the parts. `form` also reads `+` as a space.");
  bool keep_original = keep_original_option(*this);
  bool preserve_existing = preserve_option(*this);

  void check(const topology::Findings& findings) const {
    if (fields.empty()) findings.error("fields", "this is empty; name at least one part");
  }
};

constexpr size_t kNone = std::string_view::npos;

// Views of the text, still encoded. Url::parse() is for a destination: it takes only HTTP, and throws.
struct UrlParts {
  std::string_view scheme;
  std::string_view username;
  std::string_view password;
  std::string_view host;
  std::optional<uint16_t> port;
  std::string_view path;
  std::string_view query;
  std::string_view fragment;
};

// Ends `text` before the first `separator`, and returns what followed that.
std::string_view cut_at(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  if (at == kNone) return {};
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

bool is_scheme(std::string_view text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
  };
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, is_allowed);
}

// These two return an error, or nullptr.
const char* split_authority(std::string_view text, UrlParts& url) {
  if (const size_t at = text.rfind('@'); at != kNone) {
    url.username = text.substr(0, at);
    url.password = cut_at(url.username, ':');
    text.remove_prefix(at + 1);
  }
  std::string_view port;
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    url.host = text.substr(1, close - 1);
    std::string_view rest = close == kNone ? text : text.substr(close + 1);
    port = cut_at(rest, ':');
    // A zone, as in fe80::1%25eth0, is not part of the address.
    std::array<uint8_t, 16> address{};
    if (!rest.empty() || !text::parse_ip_address(url.host.substr(0, url.host.find('%')), address))
      return "the URL's host is not an IPv6 address in brackets";
  } else {
    url.host = text;
    port = cut_at(url.host, ':');
    if (std::ranges::any_of(url.host, [](unsigned char c) { return c <= ' ' || c == '\\'; }))
      return "the URL's host has a space or a backslash";
  }
  url.port = parse_number<uint16_t>(port);
  return url.port || port.empty() ? nullptr : "the URL's port is not a number up to 65535";
}

const char* split_url(std::string_view text, UrlParts& url) {
  url.fragment = cut_at(text, '#');
  url.query = cut_at(text, '?');
  const size_t slash = text.find('/');
  if (slash != kNone && slash > 0 && text.substr(slash - 1).starts_with("://") &&
      is_scheme(text.substr(0, slash - 1))) {
    url.scheme = text.substr(0, slash - 1);
    text.remove_prefix(slash + 2);
  } else if (text.starts_with("//") && text.find('@') < text.find('/', 2)) {
    // Without a login, "//a/b" is a request's path. With one, the path would show the password.
    text.remove_prefix(2);
  } else if (slash == 0 || text.empty() || text == "*") {
    url.path = text;
    return nullptr;
  } else {
    // The target of CONNECT is a host and a port.
    const bool is_host_and_port = slash == kNone && split_authority(text, url) == nullptr && url.port;
    return is_host_and_port ? nullptr : "the text is not a URL or a request target";
  }
  const std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  return split_authority(authority, url);
}

std::string_view decoded(std::string_view text, Context& context, Decoding decoding = Decoding::kPercent) {
  const bool has_spaces = decoding == Decoding::kForm && text.find('+') != kNone;
  if (!has_spaces && text.find('%') == kNone) return text;
  context.text = text;
  if (has_spaces) std::ranges::replace(context.text, '+', ' ');
  return context.arena.copy(percent_decode(context.text));
}

std::string_view in_lower_case(std::string_view text, Arena& arena) {
  return std::ranges::any_of(text, [](char c) { return c >= 'A' && c <= 'Z'; }) ? arena.copy(lower(text))
                                                                                : text;
}

std::string_view extension_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const size_t dot = name.rfind('.');
  return dot == kNone ? std::string_view() : name.substr(dot + 1);
}

// Nothing if it would pass the memory limit.
std::optional<Value> params_of(std::string_view query, Context& context) {
  const size_t input_size = query.size();
  const size_t max_pairs = max_pair_count(input_size, context);
  context.members.clear();
  while (!query.empty()) {
    std::string_view key = query;
    query = cut_at(key, '&');
    const std::string_view value = cut_at(key, '=');
    if (key.empty()) continue;
    if (context.members.size() == max_pairs) return std::nullopt;
    context.members.push_back(
        {decoded(key, context, Decoding::kForm),
         Value::of_text(value.empty() ? "" : decoded(value, context, Decoding::kForm))});
  }
  context.growth.charge(input_size, context.members.size() * sizeof(Member));
  return object_of_pairs(context.members, context.arena);
}

class ParseUrl : public ValueParser<ParseUrlOptions> {
 public:
  explicit ParseUrl(ParseUrlOptions options) : ValueParser(std::move(options), "original") {
    for (const Part part : options_.fields) wanted_.set(static_cast<size_t>(part));
  }

 private:
  Result describe(std::string_view text, Value& parsed, Context& context) const override {
    using enum Part;
    if (options_.decode_only) {
      parsed = Value::of_text(decoded(text, context, *options_.decode_only));
      return Result::kPass;
    }
    UrlParts url;
    if (const char* error = split_url(trim(text), url)) return context.fail(error);
    Arena& arena = context.arena;
    const std::string_view path = decoded(url.path, context);
    ObjectBuilder object;
    if (wants(kScheme)) object.add("scheme", in_lower_case(url.scheme, arena));
    if (wants(kUsername)) object.add("username", decoded(url.username, context));
    if (wants(kPassword)) object.add("password", decoded(url.password, context));
    if (wants(kDomain)) object.add("domain", in_lower_case(decoded(url.host, context), arena));
    if (wants(kPort) && url.port) object.add("port", Value::of_integer(*url.port, arena));
    if (wants(kPath)) object.add("path", path);
    if (wants(kExtension)) object.add("extension", extension_of(path));
    if (wants(kQuery)) object.add("query", url.query);
    if (wants(kParams) && !url.query.empty()) {
      const std::optional<Value> params = params_of(url.query, context);
      if (!params) return context.too_large();
      object.add("params", *params);
    }
    if (wants(kFragment)) object.add("fragment", decoded(url.fragment, context));
    parsed = object.finish(arena);
    return Result::kPass;
  }

  bool wants(Part part) const { return wanted_[static_cast<size_t>(part)]; }

  std::bitset<static_cast<size_t>(Part::kFragment) + 1> wanted_;
};

}  // namespace

constexpr InterceptorType parse_url_interceptor = declare<ParseUrlOptions, ParseUrl>(
    "Splits a URL, or a request target such as `/a?x=1`, into its parts, and decodes its query.");

}  // namespace rollway::interceptors

#include "node/protocols/aws/xml.h"

#include <fmt/core.h>

#include "shared/base/clip.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"

namespace rollway::protocols::aws {
namespace {

constexpr size_t kMaxEntitySize = 8;
constexpr size_t kMaxCodeSize = 64;
// AWS's AccessDenied names the principal, the action, the resource and the kind of policy.
constexpr size_t kMaxMessageSize = 500;

std::optional<char> decode_entity(std::string_view name) {
  if (name == "amp") return '&';
  if (name == "lt") return '<';
  if (name == "gt") return '>';
  if (name == "quot") return '"';
  if (name == "apos") return '\'';
  if (!name.starts_with('#')) return std::nullopt;
  const auto code = name.starts_with("#x") ? parse_number<uint8_t>(name.substr(2), 16)
                                           : parse_number<uint8_t>(name.substr(1));
  return code && *code < 0x80 ? std::optional(static_cast<char>(*code)) : std::nullopt;
}

std::string decode_entities(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t size =
        text[i] == '&' ? text.substr(i + 1, kMaxEntitySize).find(';') : std::string_view::npos;
    const auto entity =
        size == std::string_view::npos ? std::nullopt : decode_entity(text.substr(i + 1, size));
    decoded += entity.value_or(text[i]);
    if (entity) i += size + 1;
  }
  return decoded;
}

}  // namespace

std::optional<std::string> xml_text(std::string_view document, std::string_view name) {
  const std::string tag = fmt::format("<{}>", name);
  const size_t start = document.find(tag);
  if (start == std::string_view::npos) return std::nullopt;
  document.remove_prefix(start + tag.size());
  const size_t end = document.find(fmt::format("</{}>", name));
  if (end == std::string_view::npos) return std::nullopt;
  return decode_entities(trim(document.substr(0, end)));
}

std::string describe_error(int status, std::string_view document) {
  std::string text = std::to_string(status);
  if (const auto code = xml_text(document, "Code")) text += " " + printable(clip(*code, kMaxCodeSize));
  if (const std::string message = xml_text(document, "Message").value_or(""); !message.empty())
    text += fmt::format(" ({})", printable(clip(message, kMaxMessageSize)));
  return text;
}

}  // namespace rollway::protocols::aws

#include "node/sinks/objects/partitioner.h"

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/json/escape.h"

namespace rollway::sinks::objects {
namespace {

bool is_utf8(std::string_view text) {
  std::string escaped(json_string_room(text.size()), '\0');
  size_t replaced = 0;
  write_escaped(text, escaped.data(), replaced);
  return replaced == 0;
}

void sanitise(std::string& path, size_t start) {
  if (start == path.size()) path.push_back('_');
  if (path[start] == '.') path[start] = '_';
  const auto value = std::span(path).subspan(start);
  const auto is_high = [](unsigned char c) { return c >= 0x80; };
  if (std::ranges::any_of(value, is_high) && !is_utf8(std::string_view(path).substr(start)))
    std::ranges::replace_if(value, is_high, '_');
  std::ranges::replace_if(value, [](unsigned char c) { return c == '/' || c < ' ' || c == 0x7F; }, '_');
}

}  // namespace

Partitioner::Partitioner(const Destination& destination)
    : option_(destination.option),
      pattern_(destination.pattern),
      find_fault_(destination.find_fault),
      has_fields_(!pattern_.fields().empty()),
      layout_(checksum(pattern_.text(), checksum(option_))) {}

std::optional<RejectionCause> Partitioner::render(const Event& event, const Batch& batch,
                                                  std::string& partition) const {
  std::string scratch;
  const std::optional<std::string_view> rendered = pattern_.render(event, batch, scratch, sanitise);
  if (!rendered) return RejectionCause{"missing_field", pattern_.describe_missing(event, option_)};
  if (std::optional<std::string> fault = find_fault_ ? find_fault_(*rendered) : std::nullopt)
    return RejectionCause{"bad_path", std::move(*fault)};
  partition = *rendered;
  return std::nullopt;
}

}  // namespace rollway::sinks::objects

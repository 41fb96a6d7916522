#include "node/sinks/objects/partitioner.h"

#include <algorithm>

#include "shared/base/hash.h"
#include "shared/text/utf8.h"

namespace rollway::sinks::objects {
namespace {

void sanitise(std::string& path, size_t start) {
  if (start == path.size()) path.push_back('_');
  if (path[start] == '.') path[start] = '_';
  text::force_utf8(path, start, '_');
  std::ranges::replace_if(
      std::span(path).subspan(start), [](unsigned char c) { return c == '/' || c < ' ' || c == 0x7F; }, '_');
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

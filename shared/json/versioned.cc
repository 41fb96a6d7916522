#include "shared/json/versioned.h"

#include "shared/base/error.h"

namespace rollway {
namespace {

constexpr int64_t kFormat = 1;

}  // namespace

Json parse_versioned(std::string_view data, std::string_view subject) {
  Json record;
  try {
    record = Json::parse(data);
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", subject, error.what());
  }
  const int64_t format = record["format"].integer();
  if (format > kFormat) {
    throw NewerFormat("{} has format {}, and this release reads format {}; upgrade Rollway", subject, format,
                      kFormat);
  }
  if (format != kFormat) throw Error("{} is damaged: it has no format number", subject);
  return record;
}

std::string dump_versioned(const Json& fields) {
  Json record = Json::object({{"format", kFormat}});
  for (const JsonMember& member : fields.members()) record.set(member.key, member.value);
  return record.dump();
}

}  // namespace rollway

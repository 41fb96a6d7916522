#include "shared/enrichment/geo_database.h"

#include <maxminddb.h>
#include <netinet/in.h>
#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "shared/base/error.h"
#include "shared/enrichment/private_copy.h"

namespace rollway::enrichment {
namespace {

template <typename Number>
Value number_value(Number number, Arena& arena) {
  if (!std::isfinite(number)) return {};
  std::array<char, 32> digits{};
  return Value::of_number(
      arena.copy({digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr}));
}

bool is_valid_link(uint8_t type, MMDB_entry_s entry) {
  if (type != MMDB_RECORD_TYPE_DATA) return type != MMDB_RECORD_TYPE_INVALID;
  const char* const no_keys = nullptr;
  MMDB_entry_data_s data{};
  return MMDB_aget_value(&entry, &data, &no_keys) == MMDB_SUCCESS && data.type == MMDB_DATA_TYPE_MAP;
}

// The library checks only the metadata, which ends the file. That finds a file that is cut short, but not one
// that has holes or is partly overwritten. The format has no checksum, so this follows a sample of the tree.
bool looks_whole(const MMDB_s& database) {
  constexpr uint32_t kSamples = 1024;
  constexpr uint32_t kSamplesPerRelease = 16;
  constexpr size_t kSeparatorSize = 16;
  if (std::any_of(database.data_section - kSeparatorSize, database.data_section,
                  [](uint8_t byte) { return byte != 0; }))
    return false;
  for (uint64_t i = 1; i <= kSamples; ++i) {
    const auto number = static_cast<uint32_t>((database.metadata.node_count - 1) * (i - 1) / (kSamples - 1));
    MMDB_search_node_s node{};
    if (MMDB_read_node(&database, number, &node) != MMDB_SUCCESS ||
        !is_valid_link(node.left_record_type, node.left_record_entry) ||
        !is_valid_link(node.right_record_type, node.right_record_entry)) {
      return false;
    }
    // Otherwise the check would leave most of the file in the node's resident memory.
    if (i % kSamplesPerRelease == 0)
      ::madvise(const_cast<uint8_t*>(database.file_content), database.file_size, MADV_DONTNEED);
  }
  return true;
}

}  // namespace

void GeoDatabase::Closer::operator()(MMDB_s* database) const {
  MMDB_close(database);
  delete database;
}

GeoDatabase::GeoDatabase(const Fd& file, const std::string& path) {
  const Fd copy = private_copy(file, path);
  auto opened = std::make_unique<MMDB_s>();
  // The library opens only by name.
  const int status =
      MMDB_open(fmt::format("/proc/self/fd/{}", copy.get()).c_str(), MMDB_MODE_MMAP, opened.get());
  if (status == MMDB_FILE_OPEN_ERROR) throw system_error("cannot open, through /proc, the copy of", path);
  if (status != MMDB_SUCCESS)
    throw Error("{} is not a whole MaxMind database: {}; name an unpacked .mmdb file", path,
                MMDB_strerror(status));
  database_.reset(opened.release());
  if (!looks_whole(*database_))
    throw Error("{} is damaged or partly written, or its records are not maps; download it again", path);
}

GeoDatabase::Record GeoDatabase::find(const std::array<uint8_t, 16>& address) const {
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  std::memcpy(&v6.sin6_addr, address.data(), sizeof v6.sin6_addr);
  sockaddr_in v4{.sin_family = AF_INET};
  std::memcpy(&v4.sin_addr, &address[12], sizeof v4.sin_addr);
  const sockaddr* const chosen = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) ? reinterpret_cast<const sockaddr*>(&v4)
                                                                     : reinterpret_cast<const sockaddr*>(&v6);
  int status = MMDB_SUCCESS;
  const MMDB_lookup_result_s result = MMDB_lookup_sockaddr(database_.get(), chosen, &status);
  Record record;
  record.is_damaged_ = status != MMDB_SUCCESS && status != MMDB_IPV6_LOOKUP_IN_IPV4_DATABASE_ERROR;
  if (status == MMDB_SUCCESS && result.found_entry) {
    record.database_ = database_.get();
    record.offset_ = result.entry.offset;
  }
  return record;
}

std::vector<std::string> GeoDatabase::languages() const {
  const auto& languages = database_->metadata.languages;
  return {languages.names, languages.names + languages.count};
}

Value GeoDatabase::Record::get(std::initializer_list<const char*> keys, Arena& arena) {
  std::array<const char*, 5> path{};
  ROLLWAY_CHECK(keys.size() < path.size());
  if (!is_found()) return {};
  std::ranges::copy(keys, path.begin());
  MMDB_entry_s entry{database_, offset_};
  MMDB_entry_data_s data{};
  const int status = MMDB_aget_value(&entry, &data, path.data());
  if (status == MMDB_INVALID_DATA_ERROR) is_damaged_ = true;
  if (status != MMDB_SUCCESS || !data.has_data) return {};
  switch (data.type) {
    case MMDB_DATA_TYPE_UTF8_STRING:
      return Value::of_text(arena.copy({data.utf8_string, data.data_size}));
    case MMDB_DATA_TYPE_DOUBLE:
      return number_value(data.double_value, arena);
    case MMDB_DATA_TYPE_FLOAT:
      return number_value(data.float_value, arena);
    case MMDB_DATA_TYPE_UINT16:
      return number_value(data.uint16, arena);
    case MMDB_DATA_TYPE_UINT32:
      return number_value(data.uint32, arena);
    case MMDB_DATA_TYPE_UINT64:
      return number_value(data.uint64, arena);
    case MMDB_DATA_TYPE_INT32:
      return number_value(data.int32, arena);
    default:
      return {};
  }
}

}  // namespace rollway::enrichment

#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "shared/base/file.h"
#include "shared/event/value.h"

struct MMDB_s;

namespace rollway::enrichment {

// A database in the MaxMind DB format. It maps a private copy of the file, so it never changes, whatever
// happens to the file. Any number of threads may use it at once.
class GeoDatabase {
 public:
  // The data of one network. It must not outlive the database.
  class Record {
   public:
    bool is_found() const { return database_ != nullptr; }
    // Whether the search, or any get() so far, met bytes that break the format.
    bool is_damaged() const { return is_damaged_; }

    // The text or the number under at most four keys, copied into `arena`. Null if there is none.
    Value get(std::initializer_list<const char*> keys, Arena& arena);

   private:
    friend class GeoDatabase;
    const MMDB_s* database_ = nullptr;
    uint32_t offset_ = 0;
    bool is_damaged_ = false;
  };

  // Throws Error, which names `path`.
  GeoDatabase(const Fd& file, const std::string& path);

  // An IPv4 address is given as ::ffff:a.b.c.d.
  Record find(const std::array<uint8_t, 16>& address) const;
  // Those that the database says it has names in.
  std::vector<std::string> languages() const;

 private:
  struct Closer {
    void operator()(MMDB_s* database) const;
  };
  std::unique_ptr<MMDB_s, Closer> database_;
};

}  // namespace rollway::enrichment

#pragma once

#include <memory>
#include <string>

#include "shared/deserializers/reader.h"
#include "shared/json/json.h"
#include "shared/status/status.h"

namespace rollway::deserializers {

struct Format;

// How a `tail`, `spooldir` or `exec` source turns bytes into events, as both a node and `rollwayctl test`
// do it. It and its readers belong to one thread, and it must outlive them.
//
//   auto reader = reading.open({});
//   for each piece: reader->read(batch.arena.copy(piece), batch, now());
//                   while (reader->has_backlog()) reader->read({}, batch, now());
//   reader->finish(batch);  // then look at reader->damage()
class ReaderFactory {
 public:
  // `source` is the source's normalised options. Throws Error, starting with the option at fault.
  explicit ReaderFactory(const Json& source, const std::string& plugin_dir = "");
  ~ReaderFactory();

  std::unique_ptr<Reader> open(const Checkpoint& from);

  // Whether any byte 0A ends a line, so that reading may begin after one.
  bool has_plain_newlines() const;

  // The size of a code unit, in bytes; 0 for a binary format.
  size_t text_unit() const;

  // Throws Error if the first bytes of the file at `path` show that it needs another `encoding`. A reader
  // that begins at offset 0 finds that by itself, and reports it as damage.
  void check_start(std::string_view start, const std::string& path) const;

  // Adds "reading" to the source's status: what was cut, replaced or skipped, if anything was.
  void report(status::Source& status) const;

 private:
  std::unique_ptr<Format> format_;
};

}  // namespace rollway::deserializers

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shared/base/time.h"
#include "shared/event/batch.h"

namespace rollway::deserializers {

// Where a new Reader must begin so that it gives exactly the records that an earlier one had not yet given.
struct Checkpoint {
  uint64_t offset = 0;
  // What the format knows of the records past `offset` that were given already.
  std::array<uint64_t, 2> marks{};

  bool operator==(const Checkpoint&) const = default;
};

// Turns one file or stream into events. The records do not depend on where the bytes were cut, and what
// it holds back is bounded. It does no I/O and reads no clock. Make one with ReaderFactory::open().
class Reader {
 public:
  virtual ~Reader() = default;

  // The offset of the byte that it needs next. Resumed from a bookmark, it may ask for the file's header
  // first, and then jump. From the beginning it never jumps.
  virtual uint64_t next_offset() const = 0;
  // Takes the bytes at next_offset(), and adds the records that they complete to `batch`.
  // Bodies may view `bytes`, so those must lie in the batch's arena.
  virtual void read(std::string_view bytes, Batch& batch, Instant time) = 0;
  // Whether it stopped because the batch was full. Call read() with no bytes until it has not.
  virtual bool has_backlog() const { return false; }
  // Passes over zeros that the caller has not read, if they can be no part of a record.
  virtual void skip_zeros(uint64_t /*count*/) {}

  // Whether it keeps bytes that are not yet in any event.
  virtual bool has_pending() const = 0;
  // When expire() would give something if no more bytes came. An unfinished line waits for `patience`,
  // or for ever if that is zero.
  virtual std::optional<Instant> deadline(Millis timeout) const {
    return has_pending() && timeout > 0ms ? std::optional(last_growth_ + timeout) : std::nullopt;
  }
  // Gives what has waited long enough. Call it only at the true end of the input.
  virtual void expire(Batch& batch, Instant time, Millis timeout) {
    if (const auto due = deadline(timeout); due && time >= *due) finish(batch);
  }

  // This file has ended, though its last record may go on in the file that replaced it.
  virtual void seal(Batch& batch) = 0;
  // Nothing more will come: gives all that it holds.
  virtual void finish(Batch& batch) { seal(batch); }

  // Takes over the unfinished records of a sealed reader of the same ReaderFactory, before its own first
  // byte.
  virtual void carry_from(Reader& /*older*/) {}
  virtual bool holds_carried_record() const { return false; }

  virtual Checkpoint checkpoint() const = 0;

  // Why the rest of the input cannot be read, or "". Whole records before the damage were given.
  const std::string& damage() const { return damage_; }

  // For `path_field` and `name_field`.
  std::string path;

 protected:
  std::string damage_;
  Instant last_growth_;
};

}  // namespace rollway::deserializers

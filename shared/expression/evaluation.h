#pragma once

#include <array>
#include <memory>

#include "shared/event/batch.h"
#include "shared/expression/datum.h"
#include "shared/text/regex.h"

namespace rollway::expression {

// What one expression may cost for one event. A unit is about one operator in a macro, one item, or this many
// bytes read or made. So the limit also bounds memory, at 16 MB.
constexpr int64_t kMaxCost = 1'000'000;
constexpr size_t kBytesPerCost = 16;
// How many variables of macros may be in scope at once.
constexpr size_t kMaxLocals = 12;

// The state of one run of an expression on one event. The caller derives from it, to lend what is costly to
// make. It belongs to one thread.
class Evaluation {
 public:
  // Results are made in `arena`. Without one, they last only as long as this object.
  // NOLINTNEXTLINE(*-member-init): a macro sets its variable before anything reads it
  Evaluation(const Event& event, Arena* arena) : event(event), arena_(arena) {}
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  virtual text::Matcher& matcher() = 0;
  // The event's time of receipt, in milliseconds since 1970.
  virtual int64_t received() const = 0;
  // In a traced run, it is told the value of each part of the expression.
  virtual void show(std::string_view /*part*/, Datum /*value*/) {}

  // Each returns false once the cost limit is passed. All that repeats must then stop, with too_costly().
  bool charge(size_t cost) { return (budget_ -= static_cast<int64_t>(cost)) >= 0; }
  bool charge_bytes(size_t size) { return charge(size / kBytesPerCost); }
  bool is_exhausted() const { return budget_ < 0; }
  size_t cost() const { return kMaxCost - budget_; }
  static Datum too_costly() { return Datum::failure("the expression passed its cost limit"); }

  // Whoever allocates here must charge for it.
  Arena& arena() { return arena_ != nullptr ? *arena_ : make_arena(); }
  // These charge, and give nullptr or a failure past the limit.
  char* allocate_text(size_t size) { return charge_bytes(size) ? arena().allocate(size) : nullptr; }
  Datum* allocate_items(size_t count) {
    return charge(count) ? arena().allocate_array<Datum>(count) : nullptr;
  }
  Datum copy(Kind kind, std::string_view text);

  // Digits as the number that they spell. Anything else stays as it is.
  [[gnu::always_inline]] Datum resolve(Datum datum) {
    if (datum.kind() != Kind::kDigits) return datum;
    charge_bytes(datum.size());
    return read_number(datum.text());
  }

  const Event& event;
  // Whether a test of a missing field counts as false, so that its negation holds.
  bool missing_is_false = false;
  std::array<Datum, kMaxLocals> locals;

 protected:
  ~Evaluation() = default;

 private:
  struct ArenaDeleter {
    void operator()(const Arena* arena) const;
  };

  Arena& make_arena();

  Arena* arena_;
  std::unique_ptr<Arena, ArenaDeleter> own_arena_;
  int64_t budget_ = kMaxCost;
};

}  // namespace rollway::expression

#include "shared/expression/evaluation.h"

namespace rollway::expression {

Datum Evaluation::copy(Kind kind, std::string_view text) {
  return charge_bytes(text.size()) ? Datum::of_text(kind, arena().copy(text)) : too_costly();
}

// Out of line, because few conditions allocate, and the others should not pay for the code.
void Evaluation::ArenaDeleter::operator()(const Arena* arena) const { delete arena; }

Arena& Evaluation::make_arena() {
  own_arena_.reset(new Arena);
  arena_ = own_arena_.get();
  return *arena_;
}

}  // namespace rollway::expression

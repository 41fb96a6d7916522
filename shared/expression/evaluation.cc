#include "shared/expression/evaluation.h"

namespace rollway::expression {

Datum Evaluation::copy(Kind kind, std::string_view text) {
  return charge_bytes(text.size()) ? Datum::of_text(kind, arena().copy(text)) : too_costly();
}

Arena& Evaluation::make_arena() {
  own_arena_ = std::make_unique<Arena>();
  arena_ = own_arena_.get();
  return *arena_;
}

}  // namespace rollway::expression

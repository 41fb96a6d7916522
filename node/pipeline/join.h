#pragma once

#include <memory>
#include <utility>

#include "node/runtime/loop.h"

namespace rollway::pipeline {

// A callback whose copies, once called `count` times between them, call `done`.
inline Callback after_calls(size_t count, Callback done) {
  if (count == 1) return done;
  return [state = std::make_shared<std::pair<size_t, Callback>>(count, std::move(done))] {
    if (--state->first == 0) state->second();
  };
}

}  // namespace rollway::pipeline

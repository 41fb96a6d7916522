#pragma once

#include <memory>

#include "node/runtime/loop.h"

namespace rollway::pipeline {

// Returns a callback that calls `done` once it and its copies have been called `count` times in all.
inline Callback after_calls(size_t count, Callback done) {
  if (count == 1) return done;
  return [state = std::make_shared<std::pair<size_t, Callback>>(count, std::move(done))] {
    if (--state->first == 0) state->second();
  };
}

}  // namespace rollway::pipeline

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/runtime/loop.h"
#include "shared/base/error.h"

namespace rollway {

using Completion = std::function<void(const std::optional<Error>& failure)>;

// A fixed number of threads for work that must not block the loop. They start with the first job,
// so a node that needs none has none. Jobs may overlap: to keep an order, run one at a time.
class Workers {
 public:
  Workers(Loop& loop, std::string name, size_t count);
  ~Workers();

  // Runs `job` on a worker, then `done` on the loop with the Error that the job threw, if any.
  // Both are destroyed on the loop. The job must own what it uses.
  void run(Callback job, Completion done);

  // Finishes the jobs given so far and ends the threads.
  void join();

  size_t count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollway

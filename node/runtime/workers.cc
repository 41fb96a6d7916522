#include "node/runtime/workers.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace rollway {

struct Workers::State {
  struct Task {
    Callback job;
    Completion done;
    std::optional<Error> failure;
  };

  std::shared_ptr<Task> next() {
    std::unique_lock lock(mutex);
    has_task.wait(lock, [this] { return is_stopping || !tasks.empty(); });
    if (tasks.empty()) return nullptr;
    auto task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }

  void work() {
    ::pthread_setname_np(::pthread_self(), name.c_str());
    while (auto task = next()) {
      try {
        task->job();
      } catch (const Error& error) {
        task->failure = error;
      }
      loop.post([task = std::move(task)] { task->done(task->failure); });
    }
  }

  Loop& loop;
  std::string name;
  size_t count;
  std::vector<std::thread> threads;
  std::mutex mutex;
  std::condition_variable has_task;
  std::deque<std::shared_ptr<Task>> tasks;
  bool is_stopping = false;
};

Workers::Workers(Loop& loop, std::string name, size_t count)
    : state_(new State{loop, std::move(name), count}) {}

Workers::~Workers() { join(); }

void Workers::run(Callback job, Completion done) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->tasks.push_back(std::make_shared<State::Task>(State::Task{std::move(job), std::move(done)}));
  }
  while (state_->threads.size() < state_->count) state_->threads.emplace_back([this] { state_->work(); });
  state_->has_task.notify_one();
}

void Workers::join() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->is_stopping = true;
  }
  state_->has_task.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
  state_->threads.clear();
  state_->is_stopping = false;
}

size_t Workers::count() const { return state_->count; }

}  // namespace rollway

#pragma once

#include <list>
#include <memory>

namespace rollway {

// Becomes true when a batch is acknowledged. Set it from the batch's `on_safe`.
using AckFlag = std::shared_ptr<bool>;

// Puts acknowledgements back in order. Batches become safe in any order, but a source may commit a position
// or answer its client only for an unbroken run of them. `T` is what it needs to do so for one batch.
template <typename T>
class AckQueue {
 public:
  // A null `flag` means that there is nothing to wait for but the entries before this one.
  void push(T value, AckFlag flag) { entries_.push_back({std::move(value), std::move(flag)}); }

  // Removes the entries before the first unacknowledged one, and passes each to `take`, oldest first.
  template <typename Take>
  void pop_acknowledged(Take take) {
    for (; !entries_.empty() && (!entries_.front().flag || *entries_.front().flag); entries_.pop_front())
      take(entries_.front().value);
  }

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  T& back() { return entries_.back().value; }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    T value;
    AckFlag flag;
  };

  std::list<Entry> entries_;  // unlike a deque, it allocates nothing while it is empty
};

}  // namespace rollway

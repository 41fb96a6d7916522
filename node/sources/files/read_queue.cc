#include "node/sources/files/read_queue.h"

#include <algorithm>

namespace rollway::sources::files {

void ReadQueue::push(TrackedFile& file, bool to_front) {
  if (!std::exchange(file.run.is_queued, true)) to_front ? files_.push_front(&file) : files_.push_back(&file);
  resume();
}

void ReadQueue::resume() {
  if (!rate_timer_.is_pending()) next_step_.schedule();
}

// Reads about one full batch, from one file or many, and then lets the loop do other work.
void ReadQueue::step() {
  constexpr size_t kStepSize = 128 * kKiB;
  constexpr size_t kMinTurnCost = 2 * kKiB;
  for (size_t spent = 0; !files_.empty() && port_.has_room();) {
    if (spent >= kStepSize) return resume();
    if (now() < not_before) return rate_timer_.run_by(not_before);
    TrackedFile& file = *files_.front();
    files_.pop_front();
    file.run.is_queued = false;
    if (!file.is_forgotten) spent += std::max(take_turn_(file), kMinTurnCost);
    wake_next_archive();
  }
}

void ReadQueue::push_at(TrackedFile& file, Instant time) {
  if (file.run.due && *file.run.due <= time) return;
  if (file.run.due) wakeups_.erase({*file.run.due, &file});
  file.run.due = time;
  wakeups_.emplace(time, &file);
  wakeup_timer_.run_by(wakeups_.begin()->first);
}

void ReadQueue::wake_due_files() {
  for (const Instant time = now(); !wakeups_.empty(); wakeups_.erase(wakeups_.begin())) {
    const auto [due, file] = *wakeups_.begin();
    if (due > time) return wakeup_timer_.run_by(due);
    file->run.due.reset();
    push(*file);
  }
}

void ReadQueue::sort(const std::function<bool(const TrackedFile&, const TrackedFile&)>& is_before) {
  std::ranges::stable_sort(files_, [&](const TrackedFile* a, const TrackedFile* b) {
    const bool has_started = a->read_offset() > 0;
    return has_started != (b->read_offset() > 0) ? has_started : is_before(*a, *b);
  });
}

bool ReadQueue::waits_for_decompressor(TrackedFile& file) {
  if (!file.holds_archive() || !file.handle->archive()->format().is_large) return false;
  if (current_archive_ == nullptr || !current_archive_->has_unread()) current_archive_ = &file;
  if (current_archive_ == &file) return false;
  file.handle->archive()->rewind();
  if (!std::exchange(file.run.awaits_decompressor, true)) waiting_archives_.push_back(&file);
  return true;
}

void ReadQueue::wake_next_archive() {
  if (waiting_archives_.empty() || (current_archive_ != nullptr && current_archive_->has_unread())) return;
  waiting_archives_.front()->run.awaits_decompressor = false;
  push(*waiting_archives_.front());
  waiting_archives_.pop_front();
}

void ReadQueue::remove_forgotten() {
  for (auto* queue : {&files_, &waiting_archives_})
    std::erase_if(*queue, std::mem_fn(&TrackedFile::is_forgotten));
  std::erase_if(wakeups_, [](const auto& wakeup) { return wakeup.second->is_forgotten; });
  if (current_archive_ != nullptr && current_archive_->is_forgotten) current_archive_ = nullptr;
}

void ReadQueue::clear() {
  files_.clear();
  wakeups_.clear();
  waiting_archives_.clear();
  current_archive_ = nullptr;
}

}  // namespace rollway::sources::files

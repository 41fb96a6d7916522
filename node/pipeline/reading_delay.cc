#include "node/pipeline/reading_delay.h"

#include "node/storage/state_file.h"
#include "shared/log/log.h"

namespace rollway::pipeline {
namespace {

constexpr size_t kBulkSize = 64 * kKiB;
// A saved time that is older than need be only lets a few more events pass after a restart.
constexpr Millis kSaveInterval = 5s;

}  // namespace

ReadingDelay::ReadingDelay(Node& node, const std::string& topology, const std::string& source)
    : node_(node), path_(fmt::format("{}/read-until/{}/{}", node.settings.data_dir, topology, source)) {}

void ReadingDelay::resume_from_disk() {
  if (saved_) return;
  try {
    if (const Json state = storage::load_state_if_intact(path_); state.has("time"))
      saved_ = state["time"].integer();
  } catch (const NewerFormat& error) {
    log::warning("{}", error.what());
    saved_ = INT64_MAX;  // so that the file is left as it is
    return;
  }
  if (!saved_) return save(epoch_millis());
  behind_since_ = saved_;
  busy_at_ = now();
}

void ReadingDelay::note_blocked() {
  behind_since_ = behind_since().value_or(epoch_millis());
  is_blocked_ = true;
}

void ReadingDelay::note_batch(size_t bytes) {
  behind_since_ = behind_since();
  if (std::exchange(is_blocked_, false) || bytes >= kBulkSize) busy_at_ = now();
}

void ReadingDelay::note_safe(int64_t received) {
  // What it reads while it is behind is older than its time of receipt.
  if (saved_ && !behind_since() && Millis(received - *saved_) >= kSaveInterval) save(received);
}

std::optional<int64_t> ReadingDelay::behind_since() const {
  return is_blocked_ || since(busy_at_) < kCaughtUpTime ? behind_since_ : std::nullopt;
}

void ReadingDelay::save(int64_t time) {
  saved_ = time;
  writer_.run([path = path_, time] { storage::save_state(path, Json::object({{"time", time}})); },
              [](const std::optional<Error>& failure) {
                if (failure) log::debug("{}", failure->what());
              });
}

}  // namespace rollway::pipeline

#include "node/sinks/objects/object_table.h"

#include <algorithm>

#include "shared/base/random.h"
#include "shared/base/units.h"
#include "shared/log/log.h"

namespace rollway::sinks::objects {
namespace {

// Space is freed a segment at a time.
uint64_t segment_size(const catalog::ObjectOptions& options) {
  return std::min(options.buffer / 8, 8 * kMiB);
}

constexpr int64_t kMaxEvents = UINT32_MAX;

// How many of the object's events lie on disk from this one on.
int64_t events_from(const StagedObject& object, uint32_t first) {
  int64_t events = 0;
  for (const Chunk& chunk : object.chunks)
    events += std::clamp<int64_t>(int64_t{chunk.first_event} + chunk.events - first, 0, chunk.events);
  return events;
}

}  // namespace

ObjectTable::ObjectTable(std::shared_ptr<storage::Disk> disk, std::string folder, std::string node_id)
    : files_(std::move(disk), std::move(folder)), node_id_(std::move(node_id)) {}

void ObjectTable::open() {
  by_stem_.clear();
  entries_.clear();
  chunks_ = 0;
  files_.open([this](uint32_t segment, const storage::Record& found) {
    const StagedRecord record = StagedRecord::parse(found.body);
    if (record.is_chunk && !by_stem_.contains(record.stem)) {
      const auto& object = entries_[next_number_].object = std::make_shared<StagedObject>(StagedObject{
          std::string(record.stem), std::string(record.partition), record.layout, record.created});
      by_stem_[object->stem] = next_number_++;
    }
    const auto known = by_stem_.find(record.stem);
    if (known == by_stem_.end()) return;
    Entry& entry = entries_[known->second];
    if (!record.is_chunk) {
      entry.uploaded = record.events;
      return;
    }
    entry.object->chunks.push_back(
        {segment, static_cast<uint32_t>(found.offset), record.events, found.events});
    entry.object->size += record.size;
    ++chunks_;
  });
  std::vector<uint64_t> done;
  int64_t missing = 0;
  for (const auto& [number, entry] : entries_) {
    const int64_t left = events_from(*entry.object, entry.uploaded);
    (left > 0 ? newly_sealed_ : done).push_back(number);
    events_ += left;
    if (left > 0) missing += entry.object->end_event() - entry.uploaded - left;
  }
  for (const uint64_t number : done) forget(number);
  if (missing > 0) log::error("{} is damaged: {} staged events may be lost", files_.folder(), missing);
}

std::vector<ObjectTable::Rejections> ObjectTable::append(std::span<const BatchPtr> batches,
                                                         const Rules& rules) {
  seal_due(rules);
  std::vector<Rejections> rejections;
  const Chunk start = files_.begin(segment_size(rules.options));
  try {
    for (const BatchPtr& batch : batches) rejections.push_back(add_batch(batch, rules));
    files_.commit(true);
  } catch (const Error&) {
    undo_append(start);
    throw;
  }
  seal_due(rules);
  return rejections;
}

ObjectTable::Rejections ObjectTable::add_batch(const BatchPtr& batch, const Rules& rules) {
  Rejections rejections;
  std::map<std::string, std::vector<size_t>> by_partition;
  std::vector<size_t>* group = nullptr;
  std::string partition;
  std::optional<RejectionCause> fault;
  const std::vector<Event>& events = batch->events;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == 0 || !(rules.partitioner.is_constant() || events[i].fields.same_as(events[i - 1].fields))) {
      fault = rules.partitioner.render(events[i], *batch, partition);
      if (!fault) group = &by_partition[partition];
    }
    if (fault) {
      rejections.emplace_back(i, *fault);
    } else {
      group->push_back(i);
    }
  }
  Arena arena;
  const std::vector<std::string_view> lines = codec::Codec(rules.options.codec.form).encode(*batch, arena);
  for (const auto& [name, indices] : by_partition) add_events(batch, name, indices, lines, rules);
  return rejections;
}

void ObjectTable::add_events(const BatchPtr& batch, const std::string& partition,
                             std::span<const size_t> indices, std::span<const std::string_view> lines,
                             const Rules& rules) {
  const uint64_t max_size = rules.options.roll_size;
  const size_t max_events = std::min(rules.options.roll_count.value_or(kMaxEvents), kMaxEvents);
  while (!indices.empty()) {
    const uint64_t number = open_object(partition, rules);
    StagedObject& object = *entries_[number].object;
    std::vector<Event> events;
    uint64_t size = 0;
    for (; !indices.empty() && object.end_event() + events.size() < max_events;
         indices = indices.subspan(1)) {
      const size_t line_size = lines[indices.front()].size() + 1;
      if (object.size + size > 0 && object.size + size + line_size > max_size) break;
      size += line_size;
      events.push_back(batch->events[indices.front()]);
    }
    if (!events.empty()) {
      events_ += std::ssize(events);
      const StagedRecord record{true,           object.stem, object.end_event(), partition, object.layout,
                                object.created, size};
      object.chunks.push_back(files_.add(record, Batch::part_of(batch, std::move(events)).get()));
      object.size += size;
      ++chunks_;
      ++open_chunks_;
    }
    if (!indices.empty() || object.end_event() >= max_events || object.size >= max_size) seal(number);
  }
}

uint64_t ObjectTable::open_object(const std::string& partition, const Rules& rules) {
  if (const auto found = open_by_partition_.find(partition); found != open_by_partition_.end())
    return found->second;
  const int64_t time = epoch_millis();
  const auto& object = entries_[next_number_].object = std::make_shared<StagedObject>(
      StagedObject{new_stem(time), partition, rules.partitioner.layout(), time});
  by_stem_[object->stem] = open_by_partition_[object->partition] = next_number_;
  open_[next_number_] = now();
  return next_number_++;
}

// The milliseconds and a count come before the random part, so that a node's names sort in the order of their
// events.
std::string ObjectTable::new_stem(int64_t time) {
  std::string second = format_time(time).substr(0, 19);
  std::erase_if(second, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("{}Z-{}-{:03x}{:05x}{}", second, node_id_, time % 1000, next_number_ & 0xFFFFF,
                     random_token(4));
}

void ObjectTable::seal(uint64_t number) {
  const StagedObject& object = *entries_[number].object;
  open_.erase(number);
  open_by_partition_.erase(object.partition);
  open_chunks_ -= object.chunks.size();
  newly_sealed_.push_back(number);
}

void ObjectTable::seal_due(const Rules& rules) {
  while (!open_.empty()) {
    const auto [number, opened_at] = *open_.begin();
    const StagedObject& object = *entries_[number].object;
    const uint64_t bytes = files_.bytes_from(object.chunks.front().segment);
    if (object.layout == rules.partitioner.layout() && since(opened_at) < rules.options.roll_interval &&
        open_.size() <= kMaxObjects / 2 && open_chunks_ <= kMaxChunks / 2 &&
        std::cmp_less(bytes, rules.options.buffer / 2)) {
      return;
    }
    seal(number);
  }
}

void ObjectTable::seal_all() {
  while (!open_.empty()) seal(open_.begin()->first);
}

// It seals all, since only uploads can make room on a full disk.
void ObjectTable::undo_append(const Chunk& first_lost) {
  seal_all();
  std::erase_if(newly_sealed_, [&](uint64_t number) {
    std::vector<Chunk>& chunks = entries_[number].object->chunks;
    while (!chunks.empty() && chunks.back().segment == first_lost.segment &&
           chunks.back().offset >= first_lost.offset) {
      events_ -= chunks.back().events;
      --chunks_;
      chunks.pop_back();
    }
    if (!chunks.empty()) return false;
    forget(number);
    return true;
  });
}

void ObjectTable::forget(uint64_t number) {
  const auto entry = entries_.extract(number);
  by_stem_.erase(entry.mapped().object->stem);
  chunks_ -= entry.mapped().object->chunks.size();
}

void ObjectTable::note_uploaded(const std::vector<std::pair<std::string, uint32_t>>& progress,
                                const Rules& rules) {
  files_.begin(segment_size(rules.options));
  for (const auto& [stem, events] : progress) {
    const uint64_t number = by_stem_.at(stem);
    Entry& entry = entries_[number];
    events_ -= events_from(*entry.object, entry.uploaded) - events_from(*entry.object, events);
    entry.uploaded = events;
    files_.add({.stem = stem, .events = events}, nullptr);
    if (events >= entry.object->end_event()) forget(number);
  }
  // Without a mark, an object goes again after a crash, and the store knows its name. So marks need no sync,
  // and a disk that has no room for them must still be cleared. But a segment's removal must not outlast them
  // at a power loss.
  const auto needed = entries_.empty()
                          ? std::nullopt
                          : std::optional(entries_.begin()->second.object->chunks.front().segment);
  try {
    files_.commit(files_.bytes_from(0) > (needed ? files_.bytes_from(*needed) : 0));
  } catch (const Error& error) {
    log::debug("{}", error.what());
  }
  files_.remove_before(needed);
}

ObjectTable::Summary ObjectTable::take_summary(const Rules& rules) {
  Summary summary{.staged = {events_, static_cast<int64_t>(files_.bytes_from(0)), std::ssize(entries_)}};
  for (const uint64_t number : std::exchange(newly_sealed_, {}))
    summary.sealed.push_back({entries_[number].object, entries_[number].uploaded});
  if (!entries_.empty()) summary.staged.oldest = entries_.begin()->second.object->created;
  summary.is_full = !entries_.empty() && (summary.staged.bytes >= rules.options.buffer ||
                                          entries_.size() >= kMaxObjects || chunks_ >= kMaxChunks);
  if (!open_.empty()) summary.next_seal = rules.options.roll_interval - since(open_.begin()->second);
  return summary;
}

}  // namespace rollway::sinks::objects

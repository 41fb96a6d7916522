#include "node/sinks/requests/request.h"

#include <map>
#include <numeric>
#include <unordered_map>

#include "shared/base/hash.h"

namespace rollway::sinks::requests {
namespace {

using enum Verdict::Kind;

// For the separators that a format puts around a record.
constexpr size_t kFramingSize = 2;

BatchPtr events_of(const Slice& slice) {
  if (slice.indices.size() == slice.batch->events.size()) return slice.batch;
  std::vector<Event> events;
  events.reserve(slice.indices.size());
  for (const uint32_t index : slice.indices) events.push_back(slice.batch->events[index]);
  std::unique_ptr<Batch> part = Batch::part_of(slice.batch, std::move(events));
  part->has_json_bodies = slice.batch->has_json_bodies;
  return part;
}

Slice empty_like(const Slice& slice) { return {slice.delivery, slice.batch, {}, slice.delay}; }

// Sorts records into requests by their partition, and starts another request when one is full.
class RequestPacker {
 public:
  RequestPacker(const RequestFormat& format, const BuildSettings& settings)
      : format_(format), settings_(settings) {}

  void add(const Slice& slice, uint32_t index, const Record& record) {
    const size_t size = record.head.size() + record.bytes.size() + kFramingSize;
    Draft& draft = draft_for(record.partition, size);
    if (std::exchange(draft.last, &slice) != &slice) draft.request.slices.push_back(empty_like(slice));
    draft.request.slices.back().indices.push_back(index);
    const bool has_head = shares_heads_ && !draft.records.empty() && draft.records.back().head == record.head;
    draft.request.size += size - (has_head ? record.head.size() : 0);
    draft.records.push_back(record);
  }

  std::vector<Request> finish() {
    compression::MessageCompressor compressor(settings_.compression);
    std::vector<Request> requests;
    for (Draft& draft : drafts_) {
      net::HttpBody& body = draft.request.body =
          net::HttpBody::of(compressor.compress(format_.body(draft.records)));
      if (settings_.hashes_bodies) body.sha256 = sha256(*body.bytes);
      requests.push_back(std::move(draft.request));
    }
    return requests;
  }

 private:
  struct Draft {
    Request request;
    std::vector<Record> records;
    const Slice* last = nullptr;
  };

  Draft& draft_for(std::string_view partition, size_t size) {
    if (drafts_.empty() || drafts_[current_].request.partition != partition)
      current_ = open_.try_emplace(partition, drafts_.size()).first->second;
    if (current_ < drafts_.size() && (drafts_[current_].request.size + size > settings_.max_size ||
                                      drafts_[current_].records.size() >= settings_.max_events)) {
      current_ = open_[partition] = drafts_.size();
    }
    if (current_ == drafts_.size()) drafts_.push_back({{.partition = std::string(partition)}});
    return drafts_[current_];
  }

  const RequestFormat& format_;
  const bool shares_heads_ = format_.shares_heads();
  const BuildSettings& settings_;
  std::vector<Draft> drafts_;
  std::unordered_map<std::string_view, size_t> open_;  // each partition's newest draft
  size_t current_ = 0;
};

}  // namespace

Slice Slice::of(uint64_t delivery, BatchPtr batch) {
  std::vector<uint32_t> indices(batch->events.size());
  std::iota(indices.begin(), indices.end(), 0);
  return {delivery, std::move(batch), std::move(indices)};
}

Slice Slice::take_front(size_t events) {
  Slice front = empty_like(*this);
  front.indices.assign(indices.begin(), indices.begin() + events);
  indices.erase(indices.begin(), indices.begin() + events);
  return front;
}

size_t count_events(const Slices& slices) {
  size_t events = 0;
  for (const Slice& slice : slices) events += slice.indices.size();
  return events;
}

std::pair<Slices, Slices> halve(Slices slices) {
  std::pair<Slices, Slices> halves;
  size_t wanted = count_events(slices) / 2;
  for (Slice& slice : slices) {
    const size_t events = std::min(wanted, slice.indices.size());
    wanted -= events;
    if (events > 0) halves.first.push_back(slice.take_front(events));
    if (!slice.indices.empty()) halves.second.push_back(std::move(slice));
  }
  return halves;
}

BuiltRequests build_requests(const RequestFormat& format, const Slices& slices,
                             const BuildSettings& settings) {
  BuiltRequests built;
  RequestPacker packer(format, settings);
  Arena arena;
  std::vector<BatchPtr> batches;  // which the records may view
  for (const Slice& slice : slices) {
    const EncodedEvents encoded = format.encode(*batches.emplace_back(events_of(slice)), arena);
    built.replaced_bytes += encoded.replaced_bytes;
    auto rejection = encoded.rejections.begin();
    for (size_t i = 0; i < slice.indices.size(); ++i) {
      if (rejection == encoded.rejections.end() || rejection->first != i) {
        packer.add(slice, slice.indices[i], encoded.records[i]);
        continue;
      }
      const RejectionCause& cause = rejection++->second;
      if (built.rejected.empty() || built.rejected.back().slice.delivery != slice.delivery ||
          built.rejected.back().verdict.detail != cause.detail) {
        built.rejected.push_back({empty_like(slice), {kRejected, cause.reason, cause.detail}});
      }
      built.rejected.back().slice.indices.push_back(slice.indices[i]);
    }
  }
  built.requests = packer.finish();
  return built;
}

std::vector<Judged> group_by_verdict(const RequestFormat& format, const Slices& slices,
                                     const Judgement& judgement) {
  std::vector<Judged> groups;
  auto exception = judgement.exceptions.begin();
  size_t position = 0;
  for (const Slice& slice : slices) {
    if (judgement.exceptions.empty() && judgement.verdict.kind != kBlocked) {
      groups.push_back({slice, judgement.verdict});
      continue;
    }
    std::map<std::tuple<Verdict::Kind, std::string_view, std::optional<std::string>>, size_t> group_of;
    for (const uint32_t index : slice.indices) {
      const bool is_exception = exception != judgement.exceptions.end() && exception->first == position;
      const Verdict& verdict = is_exception ? exception++->second : judgement.verdict;
      ++position;
      const std::optional<std::string> topic =
          verdict.kind == kBlocked ? format.topic_of(slice.batch->events[index], *slice.batch) : std::nullopt;
      // A server's words for being busy differ from event to event, and one will do.
      const std::string_view detail = verdict.kind == kRejected ? std::string_view(verdict.detail) : "";
      const auto [entry, is_new] = group_of.try_emplace({verdict.kind, detail, topic}, groups.size());
      if (is_new) groups.push_back({empty_like(slice), verdict, topic});
      groups[entry->second].slice.indices.push_back(index);
    }
  }
  return groups;
}

std::set<std::string> delivered_topics(const RequestFormat& format, const std::vector<Judged>& groups,
                                       const std::set<std::string>& wanted) {
  std::set<std::string> topics;
  for (const auto& [slice, verdict, unused] : groups) {
    if (verdict.kind != kDelivered || wanted.empty()) continue;
    for (const uint32_t index : slice.indices) {
      const std::optional<std::string> topic = format.topic_of(slice.batch->events[index], *slice.batch);
      if (topic && wanted.contains(*topic)) topics.insert(*topic);
    }
  }
  return topics;
}

}  // namespace rollway::sinks::requests

#pragma once

#include <set>

#include "node/sinks/requests/request_format.h"
#include "shared/compression/compressor.h"

// The work for each event of a request: building it, and reading the answer. It is pure, and runs on a
// worker.
namespace rollway::sinks::requests {

// Some events of one delivery.
struct Slice {
  // Since when the destination has put them off, and how many events the sink had delivered by then.
  struct Delay {
    Instant since;
    uint64_t delivered = 0;
  };

  // All of a delivery.
  static Slice of(uint64_t delivery, BatchPtr batch);
  // Moves the first events into a slice of their own.
  Slice take_front(size_t events);

  uint64_t delivery = 0;
  BatchPtr batch;
  std::vector<uint32_t> indices;  // ascending
  std::optional<Delay> delay;
};
using Slices = std::vector<Slice>;

size_t count_events(const Slices& slices);
// There must be at least two events.
std::pair<Slices, Slices> halve(Slices slices);

struct Request {
  Slices slices;
  std::string partition;
  net::HttpBody body;
  size_t size = 0;  // of its records
};

struct BuildSettings {
  size_t max_size = 0;
  size_t max_events = 0;
  compression::Format compression = compression::Format::kNone;
  bool hashes_bodies = false;
};

// Events with the same verdict.
struct Judged {
  Slice slice;
  Verdict verdict;
  std::optional<std::string> topic;  // for kBlocked
};

struct BuiltRequests {
  std::vector<Request> requests;  // in the order of their first events
  std::vector<Judged> rejected;
  size_t replaced_bytes = 0;
};

BuiltRequests build_requests(const RequestFormat& format, const Slices& slices,
                             const BuildSettings& settings);

// The events of a request, grouped by what `judgement` says of each.
std::vector<Judged> group_by_verdict(const RequestFormat& format, const Slices& slices,
                                     const Judgement& judgement);
// Those of the `wanted` topics to which an event was delivered.
std::set<std::string> delivered_topics(const RequestFormat& format, const std::vector<Judged>& groups,
                                       const std::set<std::string>& wanted);

}  // namespace rollway::sinks::requests

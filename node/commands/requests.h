#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/channels/dead_letter_queue.h"

// The records of the control socket. A node may be a release older than the command, so the keys must stay.
//
//   Request                            Has                            Response
//   queue-list                                                        QueueList
//   queue-check                        ChannelName, PageRequest       CheckPage
//   queue-move                         MoveRequest                    Progress
//   queue-discard                      ChannelName                    Progress
//   letters-list                                                      DeadLetterList
//   letters-read                       DeadLetterLabel, PageRequest   DeadLetterPage
//   letters-replay, letters-discard    DeadLetterLabel                Progress
namespace rollway::commands {

struct ChannelName {
  std::string topology;
  std::string channel;
  ROLLWAY_RECORD((topology, channel), ())

  std::string text() const { return topology + "/" + channel; }
};

struct QueueInfo {
  std::string topology;
  std::string channel;
  std::string state;
  std::optional<int64_t> events;  // these two are unknown if the state is "unreadable"
  std::optional<int64_t> bytes;
  std::optional<std::string> trouble;
  std::optional<int64_t> intact;  // `queue check` fills in these three
  std::optional<int64_t> lost;
  std::optional<std::vector<storage::DamagedRange>> damage;
  ROLLWAY_RECORD((topology, channel, state), (events, bytes, trouble, intact, lost, damage))

  ChannelName name() const { return {topology, channel}; }
};

struct QueueList {
  std::vector<QueueInfo> queues;
  ROLLWAY_RECORD((queues), ())
};

// A log is read in pages. If a page has `more`, the next request starts at its `place`.
struct PageRequest {
  storage::LogPosition place;
  bool first = false;  // only the metadata of the oldest batch
  ROLLWAY_RECORD((place), (first))
};

struct CheckPage {
  bool more = false;
  storage::LogPosition place;
  int64_t intact = 0;
  std::vector<storage::DamagedRange> damage;
  ROLLWAY_RECORD((more, place, intact), (damage))
};

struct MoveRequest {
  ChannelName from;
  ChannelName to;
  ROLLWAY_RECORD((from, to), ())
};

// What one request moved, replayed or discarded.
struct Progress {
  uint64_t events = 0;
  bool more = false;  // send the request again
  std::optional<std::string> trouble;
  ROLLWAY_RECORD((), (events, more, trouble))
};

// A DeadLetterQueue: its label, and its size.
struct DeadLetterGroup {
  std::string topology;
  std::string channel;
  std::string source;
  std::string reason;
  std::string awaits;
  std::optional<uint64_t> events;
  std::optional<uint64_t> bytes;
  std::optional<int64_t> oldest;  // `dead-letters list` fills in these two
  std::optional<std::string> detail;
  ROLLWAY_RECORD((topology), (channel, source, reason, awaits, events, bytes, oldest, detail))

  channels::DeadLetterLabel label() const { return {topology, channel, source, reason, awaits}; }
};

struct DeadLetterList {
  std::vector<DeadLetterGroup> dead_letters;
  ROLLWAY_RECORD((dead_letters), ())
};

struct DeadLetterBatch {
  channels::DeadLetterLabel note;
  std::vector<std::string> events;  // as JSON text, since an event may nest deeper than a Json can
  ROLLWAY_RECORD((note), (events))
};

struct DeadLetterPage {
  bool more = false;
  storage::LogPosition place;
  std::vector<DeadLetterBatch> batches;
  ROLLWAY_RECORD((more, place), (batches))
};

}  // namespace rollway::commands

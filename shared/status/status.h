#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/json/record.h"

// A node's status, as the node writes it and rollwayctl reads it. The members' names are public JSON keys:
// see schemas/records.md. Times are milliseconds since 1970. `trouble` says what is wrong now.
namespace rollway::status {

template <typename T>
using ByName = std::map<std::string, T>;

// What an interceptor did to events, other than pass them.
struct Step {
  std::string step;  // its path, such as "interceptors[2]"
  std::string type;
  int64_t filtered = 0;
  int64_t unmatched = 0;
  int64_t failed = 0;
  int64_t limit = 0;
  std::optional<std::string> error;
  std::optional<std::string> pattern;  // the last that hit its limit
  ROLLWAY_RECORD((step, type), (filtered, unmatched, failed, limit, error, pattern))
};

// What a deserializer cut, replaced or skipped.
struct Reading {
  int64_t truncated_records = 0;
  int64_t truncated_bytes = 0;
  int64_t split_records = 0;
  int64_t unterminated_records = 0;
  int64_t replaced_sequences = 0;
  int64_t skipped_zeros = 0;
  int64_t cr_only_files = 0;
  int64_t malformed_lines = 0;
  int64_t regex_limits = 0;
  ROLLWAY_RECORD((), (truncated_records, truncated_bytes, split_records, unterminated_records,
                      replaced_sequences, skipped_zeros, cr_only_files, malformed_lines, regex_limits))
};

// A file that cannot be opened has only a path and trouble.
struct File {
  std::string path;
  std::optional<int64_t> size;
  std::optional<int64_t> read;
  std::optional<int64_t> acknowledged;
  std::optional<int64_t> lag;
  bool deleted = false;
  std::optional<std::string> rotated_to;
  std::optional<std::string> trouble;
  ROLLWAY_RECORD((path), (size, read, acknowledged, lag, deleted, rotated_to, trouble))
};

struct LostBytes {
  std::string path;
  int64_t bytes = 0;
  ROLLWAY_RECORD((path, bytes), ())
};

struct VanishedFile {
  std::string path;
  int64_t time = 0;
  ROLLWAY_RECORD((path, time), ())
};

struct Source {
  std::string type;
  int64_t in = 0;
  std::optional<int64_t> blocked_since;
  std::optional<std::string> trouble;
  std::optional<int64_t> certificate_expires;
  std::vector<Step> interceptors;
  Reading reading;
  // tail and spooldir
  std::optional<int64_t> file_count;
  std::optional<int64_t> lag;  // bytes
  int64_t lost_bytes = 0;
  std::vector<LostBytes> lost;
  int64_t vanished_files = 0;
  std::vector<VanishedFile> vanished;
  std::optional<std::vector<File>> files;
  // exec
  std::optional<int64_t> pid;
  std::optional<int64_t> runs;
  // sources that listen
  std::optional<std::string> listen;
  std::optional<int64_t> connections;
  int64_t buffered = 0;
  int64_t failed_connections = 0;
  std::optional<std::string> last_failure;
  // kafka
  std::optional<int64_t> partitions;
  std::optional<std::string> last_fatal_error;
  int64_t restarts = 0;
  int64_t failed_commits = 0;
  int64_t lost_records = 0;
  int64_t undecoded = 0;
  ROLLWAY_RECORD((type, in), (blocked_since, trouble, certificate_expires, interceptors, reading, file_count,
                              lag, lost_bytes, lost, vanished_files, vanished, files, pid, runs, listen,
                              connections, buffered, failed_connections, last_failure, partitions,
                              last_fatal_error, restarts, failed_commits, lost_records, undecoded))
};

struct Channel {
  std::string type;
  int64_t queued = 0;
  int64_t used = 0;
  int64_t capacity = 0;
  int64_t memory_bytes = 0;
  std::optional<int64_t> disk_bytes;
  int64_t unsaved = 0;
  int64_t damaged = 0;
  bool stranded = false;
  bool draining = false;
  std::optional<std::string> trouble;
  std::optional<int64_t> trouble_since;
  ROLLWAY_RECORD((type, queued, used, capacity, memory_bytes),
                 (disk_bytes, unsaved, damaged, stranded, draining, trouble, trouble_since))
};

// One of a sink's `hosts`.
struct Host {
  bool connected = false;
  int64_t bytes_sent = 0;
  std::optional<std::string> error;
  std::optional<int64_t> last_ack;
  std::optional<int64_t> blocked_since;
  std::optional<int64_t> certificate_expires;
  ROLLWAY_RECORD((connected, bytes_sent), (error, last_ack, blocked_since, certificate_expires))
};

// The events that a destination rejected for one reason, with the latest detail.
struct Refused {
  int64_t events = 0;
  std::string detail;
  int64_t time = 0;
  ROLLWAY_RECORD((events, detail, time), ())
};

// Events that a sink has acknowledged and keeps in the data folder, until the object that they belong to is
// uploaded.
struct Staged {
  int64_t events = 0;
  int64_t bytes = 0;  // on disk
  int64_t objects = 0;
  std::optional<int64_t> oldest;  // when it was staged
  ROLLWAY_RECORD((events, bytes, objects), (oldest))
};

// Of a sink that makes HTTP requests.
struct Requests {
  int64_t sent = 0;
  int64_t failed = 0;
  int64_t throttled = 0;
  int64_t concurrency = 0;  // how many it allows in flight now
  ROLLWAY_RECORD((sent, failed, throttled, concurrency), ())
};

struct Sink {
  std::string type;
  std::string channel;
  int64_t out = 0;
  int64_t in_flight = 0;
  std::optional<int64_t> last_ack;
  std::optional<std::string> trouble;
  std::optional<int64_t> trouble_since;
  std::optional<int64_t> rests_until;
  std::optional<int64_t> certificate_expires;
  int64_t replaced_bytes = 0;
  std::vector<std::pair<std::string, Host>> hosts;  // in the order in which they are tried
  ByName<Refused> refused;
  std::optional<Requests> requests;
  std::optional<Staged> staged;
  ROLLWAY_RECORD((type, channel, out, in_flight),
                 (last_ack, trouble, trouble_since, rests_until, certificate_expires, replaced_bytes, hosts,
                  refused, requests, staged))
};

// in + copied = out + queued + filtered + dead_lettered + dropped
struct Events {
  int64_t in = 0;
  int64_t copied = 0;
  int64_t out = 0;
  int64_t queued = 0;
  int64_t filtered = 0;
  int64_t dead_lettered = 0;
  int64_t dropped = 0;
  ROLLWAY_RECORD((in, copied, out, queued, filtered, dead_lettered, dropped), ())
};

// How much the counters grew in the last `ms`.
struct Recent {
  int64_t ms = 0;
  int64_t in = 0;
  int64_t out = 0;
  int64_t queued = 0;
  int64_t dead_lettered = 0;
  int64_t dropped = 0;
  int64_t step_failures = 0;
  ROLLWAY_RECORD((ms, in, out, queued, dead_lettered, dropped), (step_failures))
};

// What one version did, from the reload that started it to the one that ended it.
struct VersionTotals {
  int64_t in = 0;
  int64_t filtered = 0;
  int64_t dead_lettered = 0;
  int64_t dropped = 0;
  ByName<int64_t> delivered;  // by sink
  ROLLWAY_RECORD((in, filtered, dead_lettered, dropped), (delivered))
};

// The last reload. The lists hold the paths of components.
struct Reload {
  int64_t from = 0;
  int64_t to = 0;
  int64_t at = 0;
  double took_ms = 0;
  Events events;
  std::vector<std::string> added;
  std::vector<std::string> removed;
  std::vector<std::string> replaced;
  std::vector<std::string> rewired;
  std::vector<std::string> adjusted;
  std::optional<VersionTotals> ended;  // of the version `from`
  int64_t filtered_debug = 0;
  ROLLWAY_RECORD((from, to, at, took_ms, events),
                 (added, removed, replaced, rewired, adjusted, ended, filtered_debug))
};

struct RejectedVersion {
  int64_t version = 0;
  std::string error;
  int64_t at = 0;
  ROLLWAY_RECORD((version, error, at), ())
};

enum class State { kUnknown, kPending, kRunning, kRejected, kWithdrawn };
constexpr auto enum_names(State) {
  return std::array{"unknown", "pending", "running", "rejected", "withdrawn"};
}

struct Topology {
  State state = State::kUnknown;
  int64_t desired = 0;
  int64_t running = 0;
  std::optional<std::string> error;
  Events events;
  ByName<int64_t> dropped;        // by reason
  ByName<int64_t> dead_lettered;  // by reason
  ByName<Source> sources;
  ByName<Channel> channels;
  ByName<Sink> sinks;
  std::optional<Reload> reload;
  std::optional<int64_t> filtered_debug;  // about how many of the filtered events were debug lines
  // Only in ZooKeeper.
  std::optional<std::string> hash;
  std::optional<std::string> target;
  std::optional<std::string> rollout;
  bool pinned = false;
  bool trial = false;
  std::optional<RejectedVersion> last_rejection;
  std::optional<Recent> recent;
  ROLLWAY_RECORD((state, events, sources, channels, sinks),
                 (desired, running, error, dropped, dead_lettered, reload, filtered_debug, hash, target,
                  rollout, pinned, trial, last_rejection, recent))
};

// What a source does with one file, for `rollwayctl why`.
struct FileExplanation {
  std::string pattern;
  std::optional<std::string> excluded_by;
  std::optional<std::string> skipped;
  int64_t lost = 0;  // bytes
  bool vanished = false;
  std::optional<std::vector<File>> files;  // the file and its rotations
  ROLLWAY_RECORD((pattern), (excluded_by, skipped, lost, vanished, files))
};

struct ChannelUse {
  std::string name;
  bool required = false;
  ROLLWAY_RECORD((name, required), ())
};

// A source that reads or skips a file.
struct FileReader {
  std::string topology;
  std::string source;
  FileExplanation file;
  std::vector<ChannelUse> channels;
  ROLLWAY_RECORD((topology, source, file, channels), ())
};

struct DeadLetters {
  int64_t events = 0;
  int64_t bytes = 0;
  int64_t quota = 0;
  ByName<int64_t> reasons;
  int64_t damaged = 0;
  std::optional<std::string> trouble;
  std::optional<int64_t> trouble_since;
  ROLLWAY_RECORD((events, bytes, quota, reasons), (damaged, trouble, trouble_since))
};

struct DeletedFiles {
  int64_t count = 0;
  int64_t bytes = 0;
  std::optional<std::string> trouble;
  ROLLWAY_RECORD((count, bytes), (trouble))
};

struct Trouble {
  std::optional<std::string> trouble;
  ROLLWAY_RECORD((), (trouble))
};

struct ConfigFiles {
  int64_t loads = 0;
  std::optional<std::string> error;
  ROLLWAY_RECORD((loads), (error))
};

struct ZooKeeper {
  bool connected = false;
  std::optional<std::string> trouble;
  std::optional<int64_t> session_timeout_ms;  // as the server granted it
  ROLLWAY_RECORD((connected), (trouble, session_timeout_ms))
};

struct Node {
  std::string id;
  int64_t pid = 0;
  std::string version;
  ByName<std::string> labels;
  ByName<Topology> topologies;
  std::optional<DeadLetters> dead_letters;
  std::optional<DeletedFiles> deleted_files;
  Trouble positions;
  Trouble reserve;
  Trouble threads;
  Trouble staged;  // about events whose sink is gone
  int64_t log_lines_dropped = 0;
  std::optional<std::string> librdkafka;
  // Only in a fleet.
  std::optional<std::string> key;  // the short id of its own
  std::optional<std::string> problem;
  std::vector<std::string> untrusted;  // each "topology/target" that is forged, replayed or missing
  // Only in the local status.
  std::optional<ConfigFiles> config;
  std::optional<ZooKeeper> zookeeper;
  bool stopping = false;
  // Only in ZooKeeper.
  std::optional<std::string> session;
  std::optional<int64_t> at;
  std::optional<int64_t> started;
  std::optional<int64_t> crashes;
  bool stopped = false;
  bool cut = false;
  ByName<int64_t> brief;                         // the running version of each topology that was left out
  ByName<std::vector<FileReader>> explanations;  // by path
  ROLLWAY_RECORD((id, pid, version, labels, topologies),
                 (dead_letters, deleted_files, positions, reserve, threads, staged, log_lines_dropped,
                  librdkafka, key, problem, untrusted, config, zookeeper, stopping, session, at, started,
                  crashes, stopped, cut, brief, explanations))
};

}  // namespace rollway::status

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/net/http/client_messages.h"
#include "shared/event/rejection.h"

namespace rollway::sinks::requests {

// One event, encoded. It views its batch, the arena that it was encoded with, or the format.
struct Record {
  // Records of different partitions go in different requests.
  std::string_view partition;
  // What a destination needs to know about the event, such as its index. A run of events may share it.
  std::string_view head;
  std::string_view bytes;
};

struct EncodedEvents {
  std::vector<Record> records;  // one for each event, and an empty one for a rejected event
  std::vector<std::pair<size_t, RejectionCause>> rejections;  // by index, ascending. They quote no value
  size_t replaced_bytes = 0;                                  // that were not UTF-8
};

// What a response means for a whole request, or for one of its events.
struct Verdict {
  enum class Kind {
    kDelivered,
    kFailed,  // the server is down, or refuses the sink whatever it sends. The sink has trouble, and retries
    kThrottled,  // the server is busy. The sink slows down, and retries
    // The events' topic takes none now, but others may. They are retried while other events pass. If they
    // hold those up, they become dead letters that await the topic.
    kBlocked,
    kTooLarge,  // the request is halved. A single event becomes a dead letter
    kInvalid,   // some event of the request is refused. It is halved until that event is alone
    kRejected,  // the events become dead letters
  };

  Kind kind = Kind::kDelivered;
  std::string reason;  // of a dead letter: a short code to count by
  std::string detail;  // what the server said, and what to do
  std::optional<Millis> retry_after;
  // For kBlocked: the cause may hold for all topics, as a wrong login or a full disk does. So the events
  // become dead letters only if others are delivered meanwhile.
  bool may_be_general = false;
};

struct Judgement {
  Verdict verdict;                                     // for all events but the exceptions
  std::vector<std::pair<size_t, Verdict>> exceptions;  // by index in the request, ascending
  // Events that the server took and then discarded, without saying which. They are counted as dropped, for
  // the reason and with the detail of `verdict`, which is kDelivered.
  size_t discarded = 0;
};

// How one kind of destination takes events. Its functions are pure, and any thread may call them.
class RequestFormat {
 public:
  virtual ~RequestFormat() = default;

  virtual EncodedEvents encode(const Batch& batch, Arena& arena) const = 0;
  // A request's body, before compression. The records are of one partition, and there is at least one.
  virtual std::string body(std::span<const Record> records) const = 0;
  // The request for that partition at one of the sink's URLs, without its body, Content-Encoding and basic
  // login.
  virtual net::HttpCall call(const Url& url, std::string_view partition) const = 0;
  // `events` is how many the request had. It is never given a redirect.
  virtual Judgement judge(const net::HttpResponse& response, size_t events) const = 0;

  // Whether a body has a head only once for a run of records that share it.
  virtual bool shares_heads() const { return false; }
  // The named part of the destination that an event goes to, such as an index, if not all events go to the
  // same.
  virtual std::optional<std::string> topic_of(const Event& /*event*/, const Batch& /*batch*/) const {
    return std::nullopt;
  }
};

// The verdict that a status has for any destination: 2xx is delivered, 413 too large, 429 throttled, and so
// is 503 with Retry-After. Any other has failed.
Verdict judge_status(const net::HttpResponse& response);

}  // namespace rollway::sinks::requests

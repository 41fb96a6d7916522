#include "node/admin/tap.h"

#include <algorithm>

#include "node/admin/weighted_sample.h"
#include "node/net/transport/fleet_tls.h"
#include "node/rehearsal/examples.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/catalog/sink_format.h"
#include "shared/crypto/secrets.h"
#include "shared/fleet/credentials.h"
#include "shared/log/log.h"
#include "shared/status/hide_secrets.h"

namespace rollway::admin {
namespace {

constexpr size_t kMaxTaps = 4;
constexpr int64_t kMaxEvents = 100;
constexpr int64_t kMaxWaitMillis = 5000;
// Applies to an event's body and to its fields, separately.
constexpr size_t kMaxPartSize = 16 * kKiB;
constexpr size_t kMaxSampleSize = 256 * kKiB;
constexpr size_t kMaxFieldDepth = 32;
// The same limits with `spread`.
constexpr int64_t kMaxSpreadEvents = 500;
constexpr size_t kMaxSpreadPartSize = 128 * kKiB;
constexpr size_t kMaxSpreadSampleSize = 2 * kMiB;

std::string_view path_of(const net::HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

// Valid names need no percent-encoding, so it decodes none.
std::optional<std::string> find_parameter(const net::HttpRequest& request, const std::string& name) {
  for (const std::string& pair : split(request.target.substr(request.target.find('?') + 1), '&')) {
    if (pair.starts_with(name + "=")) return pair.substr(name.size() + 1);
  }
  return std::nullopt;
}

std::string parameter(const net::HttpRequest& request, const std::string& name) {
  if (const std::optional<std::string> value = find_parameter(request, name)) return *value;
  throw net::HttpError(400, fmt::format("the query has no parameter {}", name));
}

int64_t number_parameter(const net::HttpRequest& request, const std::string& name, int64_t max) {
  const auto number = parse_number<int64_t>(parameter(request, name));
  if (number && *number >= 0 && *number <= max) return *number;
  throw net::HttpError(400, fmt::format("{} must be a number from 0 to {}", name, max));
}

// Subtracts the value's size from `room`. It stops once that is negative, so a huge value takes no longer.
bool fits(Value value, int64_t& room, size_t depth = 0) {
  constexpr int64_t kOverhead = 8;
  room -= kOverhead + value.text().size();
  const auto fits_item = [&](Value item) { return fits(item, room, depth + 1); };
  const auto fits_member = [&](const Member& member) {
    room -= member.key.size();
    return fits_item(member.value);
  };
  return room >= 0 && depth <= kMaxFieldDepth && std::ranges::all_of(value.items(), fits_item) &&
         std::ranges::all_of(value.members(), fits_member);
}

// Adds the size of the copy to `bytes`.
Json copy_event(const Event& event, const Batch& batch, size_t max_part_size, size_t& bytes) {
  Json json = Json::object();
  const std::string_view body = event.body.substr(0, max_part_size);
  if (event.has_body()) json.set("body", body);
  auto room = static_cast<int64_t>(max_part_size);
  const bool has_fields = fits(event.fields, room);
  if (has_fields) json.set("fields", event.fields.to_json());
  if (!has_fields || body.size() < event.body.size()) json.set("cut", true);
  if (body.size() < event.body.size()) json.set("body_size", event.body.size());
  json.set("received", batch.received);
  bytes += body.size() + max_part_size - std::max<int64_t>(room, 0);
  return json;
}

}  // namespace

class TapEndpoint::Sample {
 public:
  Sample(Loop& loop, size_t wanted, Millis wait, Reply reply)
      : wanted_(wanted), reply_(std::move(reply)), timer_(loop) {
    finish_in(wait);
  }

  // Samples the whole period, in place of its first events. `sinks` goes into the answer.
  void spread(size_t events, Json sinks) {
    spread_.emplace(events, kMaxSpreadSampleSize, std::random_device()());
    sinks_ = std::move(sinks);
  }

  void take(const Batch& batch) {
    if (spread_) return take_spread(batch);
    if (is_full()) return;
    for (const Event& event : batch.events) {
      events_.push(copy_event(event, batch, kMaxPartSize, bytes_));
      if (is_full()) return finish_in(0ms);
    }
  }

  std::shared_ptr<void> tap;

 private:
  bool is_full() const { return events_.items().size() >= wanted_ || bytes_ >= kMaxSampleSize; }

  // It only adds up sizes for most events, and copies the few that the sample takes.
  void take_spread(const Batch& batch) {
    constexpr size_t kMemberSize = 32;
    for (const Event& event : batch.events) {
      if (!spread_->offer(event.body.size() + kMemberSize * (1 + event.fields.members().size()))) continue;
      size_t bytes = 0;
      Json copy = copy_event(event, batch, kMaxSpreadPartSize, bytes);
      spread_->add(std::move(copy), bytes);
    }
  }

  Json take_answer() {
    Json answer = Json::object({{"full", !spread_ && is_full()}});
    if (spread_) {
      for (auto& [event, weight] : spread_->take()) events_.push(std::move(event)).set("weight", weight);
      answer.set("seen", spread_->seen());
      answer.set("ms", since(start_).count());
      answer.set("sinks", std::move(sinks_));
    }
    answer.set("events", std::move(events_));
    return answer;
  }

  // Replies from a timer, outside the data path.
  void finish_in(Millis delay) {
    timer_.start(delay, [this] {
      tap.reset();
      std::exchange(reply_, nullptr)({200, take_answer().dump() + "\n", "application/json"});
    });
  }

  const size_t wanted_;
  Reply reply_;
  Timer timer_;
  Json events_ = Json::list();
  size_t bytes_ = 0;
  const Instant start_ = now();
  std::optional<WeightedSample> spread_;
  Json sinks_;
};

TapEndpoint::TapEndpoint(Node& node, pipeline::Engine& engine, std::string token)
    : node_(node), engine_(engine), token_(std::move(token)) {}

bool TapEndpoint::handles(const net::HttpRequest& request) {
  const std::string_view path = path_of(request);
  return request.method == "GET" && (path == "/tap" || path == "/rehearsal");
}

void TapEndpoint::authorise(const net::HttpRequest& request, const net::PeerCertificate* client) const {
  if (client == nullptr) throw net::HttpError(403, "events are sent only over TLS; upgrade rollwayctl");
  const auto& fleet_tls = node_.resource<net::FleetTls>();
  if (fleet_tls.is_operator(client->key().key)) return;
  const std::string_view offered = request.header("authorization");
  if (!token_.empty() &&
      crypto::is_same_secret(offered, "Proof " + fleet::tap_proof(token_, fleet_tls.admin_key())))
    return;
  log::warning("--admin: refused a tap with neither an operator's key nor the right token");
  if (offered.empty() && fleet_tls.identity())
    throw net::HttpError(403, "that is not the key of an operator of this node's fleet");
  if (token_.empty()) throw net::HttpError(403, "this node has no tap token; start it with --tap-token-file");
  throw net::HttpError(
      403, offered.empty() ? "this node wants its tap token" : "that is not this node's tap token");
}

AdminPage TapEndpoint::examples(const net::HttpRequest& request) const {
  const auto& examples = node_.resource<rehearsal::Examples>().by_rehearsal;
  const auto found = examples.find(parameter(request, "id"));
  if (found == examples.end()) throw net::HttpError(400, "this node has no such rehearsal");
  return {200, Json::object({{"examples", to_json(found->second)}}).dump() + "\n", "application/json"};
}

std::shared_ptr<void> TapEndpoint::start(const net::HttpRequest& request, const net::PeerCertificate* client,
                                         Reply reply) {
  authorise(request, client);
  if (path_of(request) == "/rehearsal") {
    reply(examples(request));
    return nullptr;
  }
  std::erase_if(samples_, [](const auto& sample) { return sample.expired() || !sample.lock()->tap; });
  if (samples_.size() >= kMaxTaps)
    throw net::HttpError(429, fmt::format("{} taps are open already; end one", kMaxTaps));
  const std::string topology = parameter(request, "topology");
  const std::string point = parameter(request, "point");
  const int64_t events = number_parameter(request, "events", kMaxEvents);
  const Millis wait(number_parameter(request, "wait_ms", kMaxWaitMillis));
  auto sample = std::make_shared<Sample>(node_.loop, events, wait, std::move(reply));
  try {
    sample->tap = engine_.tap(topology, point, std::bind_front(&Sample::take, sample.get()));
  } catch (const Error& error) {
    throw net::HttpError(400, error.what());
  }
  if (find_parameter(request, "spread")) {
    std::vector<catalog::SinkFormat> sinks = catalog::sink_formats(*engine_.running_topology(topology));
    status::hide_secrets(sinks);
    sample->spread(number_parameter(request, "spread", kMaxSpreadEvents), to_json(sinks));
  }
  samples_.push_back(sample);
  return sample;
}

}  // namespace rollway::admin

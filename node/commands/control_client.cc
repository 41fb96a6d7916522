#include "node/commands/control_client.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "node/channels/dead_letters.h"
#include "node/storage/data_lock.h"

namespace rollway::commands {
namespace {

using channels::Channel;
using channels::DeadLetters;

constexpr size_t kMaxResponseSize = 256 * kMiB;

Json throw_if_failed(Json response) {
  if (const auto message = from_json<Failure>(response).failed) throw Error(*message);
  return response;
}

// A node that runs as its own user could not open files made by root.
void become_owner_of(const std::string& data_dir) {
  struct stat info{};
  if (::geteuid() != 0 || ::stat(data_dir.c_str(), &info) != 0 || info.st_uid == 0) return;
  if (::setgroups(0, nullptr) != 0 || ::setgid(info.st_gid) != 0 || ::setuid(info.st_uid) != 0)
    throw system_error("cannot act as the owner of", data_dir);
}

}  // namespace

std::optional<Json> call_node(const std::string& data_dir, const std::string& name, const Json& request) {
  const ControlAddress address(data_dir);
  const Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), address.get(), sizeof(sockaddr_un)) != 0) {
    if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
    throw system_error("cannot connect to", address.path);
  }
  write_all(socket, fmt::format("{} {}\n", name, request.dump()), address.path);
  const std::string text = read_all(socket, kMaxResponseSize, address.path);
  if (text.empty()) throw Error("the node in {} stopped before it answered", data_dir);
  return throw_if_failed(Json::parse(text));
}

// Runs the handlers in this process, on channels that it opens as they are needed.
class ControlClient::OfflineNode {
 public:
  explicit OfflineNode(const std::string& data_dir)
      : lock_(storage::lock_data_folder(data_dir)), node_({data_dir}) {
    const auto state = [](const std::string&, const std::string&) { return "stopped"; };
    add_queue_handlers(node_, {std::bind_front(&OfflineNode::open, this), state}, handlers_);
    add_dead_letters_handlers(node_, handlers_);
  }

  ~OfflineNode() {
    size_t open = channels_.size();
    for (auto& [name, channel] : channels_) channel.close([&open] { --open; });
    node_.loop.run_until([&open] { return open == 0; }, node_.settings.stop_timeout);
  }

  Json call(const std::string& name, const Json& request) {
    if (name == "letters-replay")
      node_.resource<DeadLetters>().set_replayer(std::bind_front(&OfflineNode::replay, this));
    handlers_.at(name)(request, [this](const Json& response) {
      response_ = response;
      node_.loop.post([this] { node_.loop.stop(); });
    });
    node_.loop.run();
    return throw_if_failed(std::move(response_));
  }

 private:
  Channel* open(const std::string& topology, const std::string& name) {
    const std::string key = topology + "/" + name;
    return &channels_.try_emplace(key, node_, topology, name, counters_, Channel::Callbacks{}).first->second;
  }

  // A channel's dead letters join its backlog. A source's need its interceptors, and so a running node.
  DeadLetters::ReplayResult replay(const channels::DeadLetterOrigin& origin, BatchPtr batch,
                                   Callback on_safe) {
    if (origin.channel.empty()) return DeadLetters::ReplayResult::kNotRunning;
    Channel* channel = open(origin.topology, origin.channel);
    channel->put(std::move(batch), std::move(on_safe));
    channel->strand(nullptr);
    return DeadLetters::ReplayResult::kAccepted;
  }

  Fd lock_;
  Json response_;
  Node node_;
  EventCounters counters_;
  std::map<std::string, Channel> channels_;
  Handlers handlers_;
};

ControlClient::ControlClient(std::string data_dir) : data_dir_(std::move(data_dir)) {
  if (call_node(data_dir_, "status")) return;
  if (!file_exists(data_dir_ + "/lock"))
    throw Error("no node has run in {}; give the --data-dir that rollwayd is started with", data_dir_);
  become_owner_of(data_dir_);
  offline_ = std::make_unique<OfflineNode>(data_dir_);
}

ControlClient::~ControlClient() = default;

Json ControlClient::send(const std::string& name, const std::vector<Json>& parts) {
  Json request = Json::object();
  for (const Json& part : parts) std::ranges::copy(part.members(), std::back_inserter(request.members()));
  if (offline_) return offline_->call(name, request);
  std::optional<Json> response = call_node(data_dir_, name, request);
  if (!response) throw Error("the node in {} has stopped; run the command again to finish", data_dir_);
  return std::move(*response);
}

}  // namespace rollway::commands

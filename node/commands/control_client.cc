#include "node/commands/control_client.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "node/channels/dead_letters.h"
#include "node/commands/handlers.h"

namespace rollway::commands {
namespace {

// Files made by root would be closed to a node that runs as its own user.
void become_owner_of(const std::string& data_dir) {
  struct stat info{};
  if (::geteuid() != 0 || ::stat(data_dir.c_str(), &info) != 0 || info.st_uid == 0) return;
  if (::setgroups(0, nullptr) != 0 || ::setgid(info.st_gid) != 0 || ::setuid(info.st_uid) != 0) {
    throw system_error("cannot act as the owner of", data_dir);
  }
}

}  // namespace

// As much of a node as the requests need.
class ControlClient::OfflineNode {
 public:
  explicit OfflineNode(const std::string& data_dir) : lock_(lock_data_folder(data_dir)), node_({data_dir}) {
    add_queue_requests(node_,
                       {[this](const auto& topology, const auto& name) { return &open(topology, name); },
                        [](const auto&, const auto&) { return "stopped"; }},
                       handlers_);
    add_letter_requests(node_, handlers_);
  }

  ~OfflineNode() {
    size_t open = channels_.size();
    for (const auto& [name, channel] : channels_) channel->close([&open] { --open; });
    node_.loop.run_until([&open] { return open == 0; }, node_.settings.stop_timeout);
  }

  Json ask(const std::string& command, const Json& request) {
    if (command == "letters-replay")
      node_.resource<channels::DeadLetters>().set_replayer(std::bind_front(&OfflineNode::replay, this));
    handlers_.at(command)(request, [this](const Json& answer) {
      answer_ = answer;
      node_.loop.post([this] { node_.loop.stop(); });
    });
    node_.loop.run();
    if (answer_.has("failed")) throw Error(answer_["failed"].text());
    return std::move(answer_);
  }

 private:
  channels::Channel& open(const std::string& topology, const std::string& name) {
    const std::string key = topology + "/" + name;
    if (!channels_.contains(key)) {
      channels_.emplace(key, std::make_unique<channels::Channel>(node_, topology, name, counters_,
                                                                 channels::Channel::Events{}));
    }
    return *channels_.at(key);
  }

  // A channel's letters join its backlog. A source's need its interceptors, and so a running node.
  channels::DeadLetters::Offer replay(const channels::LetterOrigin& origin, BatchPtr batch,
                                      Callback on_safe) {
    if (origin.channel.empty()) return channels::DeadLetters::Offer::kGone;
    channels::Channel& channel = open(origin.topology, origin.channel);
    channel.put(std::move(batch), std::move(on_safe));
    channel.strand(nullptr);
    return channels::DeadLetters::Offer::kTaken;
  }

  Fd lock_;
  Json answer_;
  Node node_;
  EventCounters counters_;
  std::map<std::string, std::unique_ptr<channels::Channel>> channels_;
  Handlers handlers_;
};

ControlClient::ControlClient(std::string data_dir) : data_dir_(std::move(data_dir)) {
  if (ask_node(data_dir_, "status")) return;
  if (!file_exists(data_dir_ + "/lock")) {
    throw Error("no node has run in {}; give the --data-dir that rollwayd is started with", data_dir_);
  }
  become_owner_of(data_dir_);
  offline_ = std::make_unique<OfflineNode>(data_dir_);
}

ControlClient::~ControlClient() = default;

Json ControlClient::ask(const std::string& command, const Json& request) {
  if (offline_) return offline_->ask(command, request);
  std::optional<Json> answer = ask_node(data_dir_, command, request);
  if (!answer) throw Error("the node in {} has stopped; run the command again to finish", data_dir_);
  return std::move(*answer);
}

void ControlClient::ask_pages(const std::string& command, Json request,
                              const std::function<void(const Json& page)>& take) {
  for (bool has_more = true; has_more;) {
    const Json page = ask(command, request);
    take(page);
    has_more = page["more"].flag();
    request.set("place", page["place"]);
    // An answer with nothing else to say means that the node is waiting for its disk.
    if (has_more && page.members().size() == 1) std::this_thread::sleep_for(1ms);
  }
}

}  // namespace rollway::commands

#include "node/sinks/hdfs/name_nodes.h"

#include <algorithm>

#include "node/sinks/hdfs/paths.h"
#include "shared/base/text.h"

namespace rollway::sinks::hdfs {
namespace {

using catalog::sinks::HdfsOptions;
using enum Fault::Kind;

constexpr Millis kReadHeadStart = 1s;

std::pair<std::string, std::string> login_of(const HdfsOptions& options) {
  if (!options.delegation_token) return {"user.name", options.user};
  return {"delegation", std::string(trim(*options.delegation_token))};
}

net::HttpClient::Settings settings_of(const HdfsOptions& options, const Permissions& permissions) {
  auto settings = net::HttpClient::Settings::of(options.objects.client, permissions);
  if (options.delegation_token) {
    const std::string token = login_of(options).second;
    settings.secrets.insert(settings.secrets.end(), {token, percent_encode(token)});
  }
  return settings;
}

Reply reply_of(const Operation& operation, const Url& url, const net::HttpResponse& response) {
  Reply reply{url};
  if (operation.name == "CREATE" && response.is_redirect()) {
    reply.location = response.header("location");
  } else if (operation.name == "CREATE" || !response.is_success()) {
    reply.fault = fault_of(response, url.origin());
  } else if (!operation.result.empty()) {
    reply.result = json_of(response)[operation.result];
    if (reply.result.is_null()) reply.fault = not_webhdfs(response, url.origin());
  }
  return reply;
}

}  // namespace

Operation get_file_status(std::string path) {
  return {"GET", "GETFILESTATUS", std::move(path), {}, "FileStatus"};
}

// One operation, on its way through the NameNodes.
class NameNodes::Search {
 public:
  Search(NameNodes& owner, Operation operation, Done done)
      : owner_(owner),
        operation_(std::move(operation)),
        done_(std::move(done)),
        first_(owner.active_),
        faults_(owner.servers_.size()),
        timer_(owner.node_.loop) {
    ask_next();
  }

 private:
  void ask_next() {
    if (requests_.size() == faults_.size()) return;
    const size_t server = (first_ + requests_.size()) % faults_.size();
    const net::HttpCall call = owner_.call_for(operation_, server);
    requests_.push_back(
        owner_.client_.send(call, [this, server, url = call.url](const net::HttpResponse& response,
                                                                 const std::optional<Error>& failure) {
          take(server, failure ? Reply{url, Fault{kUnavailable, failure->what()}}
                               : reply_of(operation_, url, response));
        }));
    if (operation_.method == "GET") timer_.start(kReadHeadStart, [this] { ask_next(); });
  }

  void take(size_t server, Reply reply) {
    if (reply.is(kStandby) || reply.is(kUnavailable)) {
      faults_[server] = reply.fault;
      if (std::ranges::any_of(faults_, std::logical_not())) return ask_next();
      reply.fault = summary();
    } else {
      owner_.active_ = server;
    }
    timer_.cancel();
    requests_.clear();
    std::exchange(done_, nullptr)(reply);
  }

  // In the order of `url`, so that the trouble's text stays the same.
  Fault summary() const {
    Fault all{kUnavailable};
    std::vector<std::string> details;
    for (const std::optional<Fault>& fault : faults_) {
      details.push_back(fault->detail);
      all.retry_after = std::max(all.retry_after, fault->retry_after);
    }
    if (std::ranges::all_of(faults_, [](const auto& fault) { return fault->kind == kStandby; }))
      details.emplace_back(R"(list every NameNode in "url", and see hdfs haadmin -getAllServiceState)");
    all.detail = join(details, "; ");
    return all;
  }

  NameNodes& owner_;
  const Operation operation_;
  Done done_;
  const size_t first_;
  std::vector<std::optional<Fault>> faults_;  // by server
  std::vector<net::Pending> requests_;
  Timer timer_;
};

NameNodes::NameNodes(Node& node, const HdfsOptions& options)
    : node_(node), client_(node, settings_of(options, node.permissions)), login_(login_of(options)) {
  for (const std::string& url : options.urls) servers_.push_back(Url::parse(url));
}

net::Pending NameNodes::send(Operation operation, Done done) {
  return std::make_shared<Search>(*this, std::move(operation), std::move(done));
}

net::HttpCall NameNodes::call_for(const Operation& operation, size_t server) const {
  net::HttpCall call{operation.method, url_of(servers_[server], operation.path)};
  call.url.add_query("op", operation.name).add_query(login_.first, login_.second);
  for (const auto& [key, value] : operation.parameters) call.url.add_query(key, value);
  // A cluster with dfs.webhdfs.rest-csrf.enabled refuses changes without it.
  call.set_header("X-XSRF-HEADER", "rollway");
  return call;
}

}  // namespace rollway::sinks::hdfs

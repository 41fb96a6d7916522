#include "controller/model/nodes/admin_client.h"

#include "shared/base/text.h"

namespace rollway::model {

constexpr Millis kRequestTimeout = 15s;

Address admin_address(const std::string& id, const fleet::Profile& profile, const std::string& machine) {
  if (profile.admin.empty()) throw Error("{} cannot be tapped; start it with --admin", id);
  Address address = Address::parse(profile.admin);
  const std::string& host = profile.host;
  if (address.port == 0)
    throw Error("{} has --admin with port 0; give the HOST:PORT from its log as the node", id);
  if (address.is_loopback() && host != machine) {
    throw Error(
        "{0} serves --admin only on the loopback of {1}; run this there, or forward the port with ssh -L "
        "{2}:{3} {1} and run: rollwayctl tap localhost:{2}",
        id, host, address.port, address.text());
  }
  if (address.is_wildcard()) address.host = profile.advertise;
  if (address.host.empty()) address.host = host == machine ? "localhost" : host;
  return address;
}

console::Flag TapAccess::flag() {
  return {"token-file", "FILE",
          fmt::format("Without an operator's key: the node's token. Or put that in {}.",
                      fleet::kTapTokenVariable)};
}

TapAccess TapAccess::of(console::Call& call) {
  TapAccess access{.token = fleet::load_tap_token(call.text("token-file"))};
  if (call.credentials().is_of(fleet::Credentials::Role::kOperator))
    access.operator_key = call.credentials().key;
  if (!access.operator_key && access.token.empty()) {
    throw UsageError(
        "to see events, give an operator's file with --zookeeper-auth-file, or the node's token with "
        "--token-file or {}",
        fleet::kTapTokenVariable);
  }
  return access;
}

AdminClient::AdminClient(const NodeReport& node, const TapAccess& access)
    : AdminClient(admin_address(node.identity.id, node.profile, host_name()), access, node.key()) {
  if (status_.id != node.identity.id) {
    throw Error("the --admin address of {} leads to {}; give the right HOST:PORT as the node",
                node.identity.id, quote(status_.id));
  }
}

AdminClient::AdminClient(const Address& address, const TapAccess& access, const std::string& key)
    : client_{address, key, access.operator_key}, status_(from_json<status::Node>(get("/status", {}))) {
  if (!access.token.empty())
    headers_["Authorization"] = "Proof " + fleet::tap_proof(access.token, client_.server_key);
}

Json AdminClient::get(const std::string& path, const http::Pairs& query) {
  const Address& address = client_.address;
  const http::Response response = client_.get({path, query, headers_}, kRequestTimeout);
  if (response.status == 200 && response.type.starts_with("application/json"))
    return Json::parse(response.body);
  if (response.status == 200) throw Error("{} is not the --admin address of a node", address.text());
  constexpr size_t kMaxReason = 500;
  throw Error("{} answers {}: {}", address.text(), response.status,
              trim(response.body).substr(0, kMaxReason));
}

AdminClient connect_to_node(console::Call& call, const std::string& operand) {
  const TapAccess access = TapAccess::of(call);
  if (!is_name(operand)) {
    Address address;
    try {
      address = Address::parse(operand);
    } catch (const Error&) {
      throw UsageError("{} is neither a node's id nor its --admin HOST:PORT", quote(operand));
    }
    return {address, access};
  }
  NodeWatcher watcher(call.store());
  const NodeReport& node = find_node(watcher, operand);
  if (!node.is_serving())
    throw Error("{} is offline, and was last heard {} ago", operand, console::age_of(node.heard_at));
  return {node, access};
}

}  // namespace rollway::model

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/json/record.h"
#include "shared/zookeeper/znode.h"

namespace rollway::fleet {

constexpr const char* kCredentialsVariable = "ROLLWAY_ZOOKEEPER_AUTH";

// The file's content or, if `file` is "", the variable's, without a BOM or the space around it.
// None if the variable is unset or empty. Throws Error.
std::optional<std::string> read_secret(const std::string& file, const char* variable);

// "user:password" from the file or, if `file` is "", from the environment; "" if there is none.
// Throws Error. The password is hidden from the log from then on.
std::string load_credentials(const std::string& file);

// The name under which an ACL knows "user:password".
std::string digest_of(const std::string& credentials);

// Who may do what. ZooKeeper's ACLs are not inherited, so whoever creates a znode reads this
// from the root record.
struct Access {
  std::vector<std::string> operators;  // digests
  std::vector<std::string> nodes;
  ROLLWAY_RECORD((operators, nodes), ())

  zookeeper::Acl acl_for(const std::string& path) const;
};

}  // namespace rollway::fleet

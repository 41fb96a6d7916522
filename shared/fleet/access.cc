#include "shared/fleet/access.h"

// As in shared/base/hash.cc: the one-shot digests would load OpenSSL's providers.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <cstdlib>

#include "shared/base/bom.h"
#include "shared/base/file.h"
#include "shared/base/secrets.h"
#include "shared/base/text.h"
#include "shared/base/units.h"
#include "shared/fleet/layout.h"

namespace rollway::fleet {

std::optional<std::string> read_secret(const std::string& file, const char* variable) {
  const char* const value = std::getenv(variable);
  if (file.empty() && (value == nullptr || *value == '\0')) return {};
  const std::string written = file.empty() ? value : read_file(file, 4 * kKiB);
  return std::string(trim(replace_all(written, kBom, "")));
}

std::string load_credentials(const std::string& file) {
  const std::optional<std::string> secret = read_secret(file, kCredentialsVariable);
  if (!secret) return "";
  std::string credentials = *secret;
  const size_t colon = credentials.find(':');
  if (colon == 0 || colon == std::string::npos || colon + 1 == credentials.size() ||
      credentials.find('\n') != std::string::npos) {
    throw Error("{} holds no ZooKeeper credentials; write one line, user:password",
                file.empty() ? kCredentialsVariable : file);
  }
  hide_secret(credentials.substr(colon + 1), "[password]");
  return credentials;
}

std::string digest_of(const std::string& credentials) {
  SHA_CTX context;
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1_Init(&context);
  SHA1_Update(&context, credentials.data(), credentials.size());
  SHA1_Final(digest.data(), &context);
  std::array<unsigned char, 2 * SHA_DIGEST_LENGTH> base64{};
  const int size = EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return credentials.substr(0, credentials.find(':') + 1) +
         std::string(base64.begin(), base64.begin() + size);
}

zookeeper::Acl Access::acl_for(const std::string& path) const {
  using enum zookeeper::Grant::Rights;
  const std::string top = path.substr(0, path.find('/'));
  const bool nodes_may_write = top == layout::kNodes || top == layout::kListeners;
  zookeeper::Acl acl;
  for (const std::string& digest : operators) acl.push_back({digest, kAll});
  for (const std::string& digest : nodes) acl.push_back({digest, nodes_may_write ? kReadWrite : kRead});
  return acl;
}

}  // namespace rollway::fleet

#include "shared/base/secrets.h"

#include <map>
#include <mutex>

#include "shared/base/text.h"

namespace rollway {
namespace {

// Hiding a shorter value would garble unrelated text, and so show where the value occurs.
constexpr size_t kMinSecretSize = 4;

struct LongestFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

// Never destroyed: the client libraries' threads may log while the process exits.
auto& replacements = *new std::map<std::string, std::string, LongestFirst>;
std::mutex mutex;

}  // namespace

void hide_secret(std::string secret, std::string replacement) {
  const std::lock_guard lock(mutex);
  if (secret.size() >= kMinSecretSize) replacements.emplace(std::move(secret), std::move(replacement));
}

std::string redact(std::string text) {
  const std::lock_guard lock(mutex);
  for (const auto& [secret, replacement] : replacements) text = replace_all(text, secret, replacement);
  return text;
}

}  // namespace rollway

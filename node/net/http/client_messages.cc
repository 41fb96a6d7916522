#include "node/net/http/client_messages.h"

#include <algorithm>
#include <ctime>

#include "shared/base/clip.h"
#include "shared/base/digits.h"
#include "shared/base/error.h"
#include "shared/base/text.h"
#include "shared/crypto/encoding.h"

namespace rollway::net {
namespace {

constexpr std::chrono::seconds kMaxRetryAfter = 15min;
constexpr size_t kMaxSummarySize = 200;

std::optional<int64_t> parse_http_date(std::string_view text) {
  std::tm time{};
  if (::strptime(std::string(text).c_str(), "%a, %d %b %Y %H:%M:%S GMT", &time) == nullptr)
    return std::nullopt;
  return ::timegm(&time);
}

}  // namespace

HttpBody HttpBody::of(std::string text) {
  const size_t size = text.size();
  return {.bytes = std::make_shared<const std::string>(std::move(text)), .size = size};
}

void HttpCall::set_header(std::string_view name, std::string value) {
  std::erase_if(headers,
                [wanted = lower(name)](const auto& header) { return lower(header.first) == wanted; });
  headers.emplace_back(name, std::move(value));
}

const std::string* HttpCall::find_header(std::string_view name) const {
  const auto found =
      std::ranges::find(headers, lower(name), [](const auto& each) { return lower(each.first); });
  return found == headers.end() ? nullptr : &found->second;
}

std::string_view HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::optional<Millis> HttpResponse::retry_after() const {
  std::optional<int64_t> seconds = parse_number<int64_t>(header("retry-after"));
  // A date is compared with the server's own clock, which may differ from the node's.
  if (const auto date = seconds ? std::nullopt : parse_http_date(header("retry-after")))
    seconds = *date - parse_http_date(header("date")).value_or(epoch_millis() / 1000);
  if (!seconds) return std::nullopt;
  return std::clamp(std::chrono::seconds(*seconds), 0s, kMaxRetryAfter);
}

std::string HttpResponse::summary() const {
  std::string text;
  for (const char c : clip(trim(body), kMaxSummarySize)) {
    const bool is_space = c == ' ' || c == '\n' || c == '\r' || c == '\t';
    if (!is_space || !text.ends_with(' ')) text += is_space ? ' ' : c;
  }
  if (text.empty()) return std::to_string(status);
  return fmt::format("{} ({}{})", status, printable(text), trim(body).size() > kMaxSummarySize ? "..." : "");
}

std::string basic_login(std::string_view login) { return "Basic " + crypto::to_base64(login); }

}  // namespace rollway::net

#include "shared/masking/tokens.h"

#include <array>
#include <string>

#include "shared/crypto/encoding.h"
#include "shared/masking/characters.h"

namespace rollway::masking {
namespace {

// Without pointers, so that the table needs no relocation when the program starts.
struct KeyFormat {
  std::string_view prefix() const { return text; }

  char text[12];     // NOLINT(*-avoid-c-arrays)
  uint8_t min_size;  // after the prefix
};

constexpr auto kFormats = std::to_array<KeyFormat>({
    {"AKIA", 16},
    {"ASIA", 16},
    {"ABIA", 16},
    {"ACCA", 16},  // AWS
    {"AIza", 35},
    {"GOCSPX-", 24},
    {"ya29.", 20},  // Google
    {"ghp_", 30},
    {"gho_", 30},
    {"ghu_", 30},
    {"ghs_", 30},
    {"ghr_", 30},         // GitHub
    {"github_pat_", 30},  //
    {"glpat-", 20},
    {"glrt-", 20},
    {"gldt-", 20},  // GitLab
    {"xoxb-", 20},
    {"xoxp-", 20},
    {"xoxa-", 20},
    {"xoxr-", 20},
    {"xoxs-", 20},  // Slack
    {"xoxc-", 20},
    {"xoxe-", 20},
    {"xapp-", 20},  //
    {"sk_live_", 16},
    {"sk_test_", 16},
    {"rk_live_", 16},
    {"rk_test_", 16},
    {"whsec_", 24},  // Stripe
    {"sk-", 32},     // OpenAI, Anthropic
    {"SG.", 60},     // SendGrid
    {"npm_", 36},
    {"pypi-", 50},
    {"hf_", 34},
    {"dckr_pat_", 24},  // registries
    {"hvs.", 24},
    {"dop_v1_", 64},
    {"shpat_", 32},
    {"glsa_", 32},  // Vault, DigitalOcean, Shopify,
                    // Grafana
    {"eyJ", 24},    // a JWT starts with {" in base64
});

// A bit for each pair of first characters, which rules out most words.
constexpr size_t pair_hash(char first, char second) { return (first * 37U + second) % 1024; }
constexpr auto kFirstPairs = [] {
  std::array<uint64_t, 16> bits{};
  for (const KeyFormat& format : kFormats) {
    const size_t hash = pair_hash(format.text[0], format.text[1]);
    bits[hash / 64] |= uint64_t{1} << hash % 64;
  }
  return bits;
}();

// Unlike a word, or words with dashes between them.
bool looks_random(std::string_view text) {
  return std::ranges::any_of(text, is_digit) || std::ranges::any_of(text.substr(1), is_upper);
}

Span key_at(std::string_view text, size_t start) {
  const size_t hash = pair_hash(text[start], char_at(text, start + 1));
  if ((kFirstPairs[hash / 64] >> hash % 64 & 1) == 0) return {};
  for (const KeyFormat& format : kFormats) {
    if (format.text[0] != text[start] || !text.substr(start).starts_with(format.prefix())) continue;
    const std::string_view prefix = format.prefix();
    const size_t rest = start + prefix.size();
    if (prefix[0] == 'A' && is_upper(prefix[1]) && is_upper(prefix[2])) {
      const size_t end = skip(text, rest, [](char c) { return is_upper(c) || is_digit(c); });
      return end - rest == format.min_size && !is_alnum(char_at(text, end)) ? Span{start, end} : Span{};
    }
    const bool has_dots = prefix.ends_with('.') || prefix == "eyJ";
    const auto is_part = [has_dots](char c) { return is_word(c) || (has_dots && c == '.'); };
    // It is judged by its start, so that a long run of prefixes is not read again for each of them.
    const size_t min_end = rest + format.min_size;
    if (skip(text.substr(0, min_end), rest, is_part) < min_end) continue;
    const std::string_view head = text.substr(rest, format.min_size);
    // Names such as npm_package_devDependencies_typescript are not keys.
    if (!looks_random(head) || (is_any(prefix, "npm_ hf_") && !std::ranges::all_of(head, is_alnum))) continue;
    return {start, skip_back(text, skip(text, min_end, is_part), [](char c) { return c == '.'; })};
  }
  return {};
}

bool is_basic_login(std::string_view encoded) {
  std::string padded(encoded);
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  const std::optional<std::string> login = crypto::from_base64(padded);
  return login && is_one_of(':', *login) &&
         std::ranges::none_of(*login, [](char c) { return c != ' ' && is_space(c); });
}

}  // namespace

Span key_in(std::string_view text, size_t start) {
  const char before = char_at(text, start - 1);
  if (before == '.') {
    const Span key = key_at(text, skip_back(text, start - 1, is_alnum));
    if (key.end > start) return key;
  } else if (before == '/') {
    // A Slack webhook ends in /TEAM/BOT/SECRET.
    const size_t bot = skip_back(text, start - 1, is_alnum);
    if (text[bot] == 'B' && char_at(text, bot - 1) == '/' &&
        text.substr(0, skip_back(text, bot - 1, is_alnum)).ends_with("hooks.slack.com/services/"))
      return {start, skip(text, start, is_word)};
  }
  for (size_t at = start; at < text.size(); ++at) {
    if (const Span key = key_at(text, at); !key.is_empty()) return key;
    at = skip(text, at, is_alnum);
    if (!is_word(char_at(text, at))) break;
  }
  return {};
}

Span credentials_after(std::string_view text, size_t space) {
  const bool is_bearer = ends_with_any(text.substr(0, space), "bearer");
  if (!is_bearer && !ends_with_any(text.substr(0, space), "basic")) return {};
  const size_t start = skip(text, space + 1, [](char c) { return c == ' '; });
  size_t end = skip(text, start, [](char c) { return is_word(c) || is_one_of(c, ".~+/|"); });
  end = std::max(start, skip_back(text, end, [](char c) { return c == '.'; }));
  const std::string_view value = text.substr(start, end - start);
  // Prose such as "Bearer token expired" stays.
  const bool is_secret = is_bearer ? value.size() >= 20 || (value.size() >= 6 && looks_random(value))
                                   : value.size() >= 4 && looks_random(value) && is_basic_login(value);
  return is_secret ? Span{start, skip(text, end, [](char c) { return c == '='; })} : Span{};
}

Span private_key_at(std::string_view text, size_t begin) {
  constexpr std::string_view kDashes = "-----";
  if (!text.substr(begin).starts_with("BEGIN ")) return {};
  const size_t label_end = skip(text, begin, [](char c) { return is_alnum(c) || c == ' '; });
  const std::string_view label = text.substr(begin, label_end - begin);
  if ((!label.ends_with("PRIVATE KEY") && !label.ends_with("PRIVATE KEY BLOCK")) ||
      !text.substr(label_end).starts_with(kDashes))
    return {};
  const size_t start = label_end + kDashes.size();
  size_t end = start;
  // A key that was cut short ends with its string or with the text.
  while (end < text.size() && text[end] != '"' && !text.substr(end).starts_with(kDashes)) ++end;
  return {start, end};
}

}  // namespace rollway::masking

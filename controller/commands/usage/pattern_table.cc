#include "controller/commands/usage/pattern_table.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "shared/base/hash.h"

namespace rollway::commands {
namespace {

constexpr size_t kMaxErrorConditions = 8;
constexpr int kMaxMergeRounds = 4;
// A pattern with fewer words would say nothing about its messages.
constexpr size_t kMinWords = 2;

// How many different words at one place show that it holds a variable.
size_t variants_needed(Token::Kind kind) {
  constexpr size_t kForValue = 2;
  constexpr size_t kForWord = 4;
  constexpr size_t kForKeyword = 64;
  if (kind == Token::Kind::kValue) return kForValue;
  return kind == Token::Kind::kKeyword ? kForKeyword : kForWord;
}

// A pattern's key is the sum of a hash for each word. That covers the word's number among the words, and
// whether a variable precedes it. So all the keys with one word made a variable take linear time together.
class PatternKey {
 public:
  PatternKey(std::string_view field, std::string_view line, const std::vector<Token>& tokens)
      : field_(checksum(field)) {
    words_.reserve(tokens.size());
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (!tokens[i].is_variable())
        words_.push_back({checksum(tokens[i].in(line)), i > 0 && tokens[i - 1].is_variable(), i});
    }
    // The end of the line counts as a word.
    words_.push_back({0, !tokens.empty() && tokens.back().is_variable(), tokens.size()});
  }

  size_t word_count() const { return words_.size() - 1; }

  uint64_t whole() const {
    uint64_t key = field_;
    for (size_t i = 0; i < words_.size(); ++i) key += term(i, i, words_[i].follows_variable);
    return key;
  }

  // Calls `take` for each word, with its token's index and the key that the pattern has if that is a
  // variable.
  void for_each_generalisation(const auto& take) const {
    uint64_t before = field_;
    uint64_t after = 0;
    for (size_t i = 1; i < words_.size(); ++i) after += term(i, i - 1, words_[i].follows_variable);
    for (size_t i = 0; i < word_count(); ++i) {
      after -= term(i + 1, i, words_[i + 1].follows_variable);
      take(words_[i].token, before + term(i + 1, i, true) + after);
      before += term(i, i, words_[i].follows_variable);
    }
  }

 private:
  struct Word {
    uint64_t hash;
    bool follows_variable;
    size_t token;
  };

  uint64_t term(size_t word, size_t number, bool follows_variable) const {
    const uint64_t& hash = words_[word].hash;
    return checksum({reinterpret_cast<const char*>(&hash), sizeof hash},
                    2 * number + (follows_variable ? 1 : 0));
  }

  const uint64_t field_;
  std::vector<Word> words_;
};

// A pattern that would have the key `general` if one token were a variable.
struct Variant {
  uint64_t general;
  uint64_t pattern;
  size_t token;

  auto operator<=>(const Variant&) const = default;
};

// The groups of variants that may merge, with the largest first.
std::vector<std::span<const Variant>> groups_of(std::vector<Variant>& variants, const auto& patterns) {
  std::ranges::sort(variants);
  // A pattern that repeats a word can give one key twice.
  const auto keys = [](const Variant& variant) { return std::pair(variant.general, variant.pattern); };
  variants.erase(std::ranges::unique(variants, {}, keys).begin(), variants.end());
  std::vector<std::span<const Variant>> groups;
  for (auto first = variants.begin(), last = first; first != variants.end(); first = last) {
    while (last != variants.end() && last->general == first->general) ++last;
    if (last - first > 1 || patterns.contains(first->general)) groups.emplace_back(first, last);
  }
  std::ranges::stable_sort(groups, std::greater(), &std::span<const Variant>::size);
  return groups;
}

}  // namespace

void PatternCounts::add(const PatternCounts& other) {
  events += other.events;
  bytes += other.bytes;
  debug_events += other.debug_events;
  error_events += other.error_events;
  for (const Json& condition : other.error_conditions) {
    if (error_conditions.size() < kMaxErrorConditions && std::ranges::count(error_conditions, condition) == 0)
      error_conditions.push_back(condition);
  }
  event_numbers.insert(event_numbers.end(), other.event_numbers.begin(), other.event_numbers.end());
}

void PatternTable::add(std::string_view field, std::string_view line, const PatternCounts& counts) {
  if (patterns_.size() >= capacity_) make_room();
  const std::vector<Token> tokens = tokenize(line);
  const auto [entry, is_new] = patterns_.try_emplace(PatternKey(field, line, tokens).whole());
  if (is_new) entry->second = {std::string(field), std::string(line), tokens};
  entry->second.counts.add(counts);
}

bool PatternTable::merge_once() {
  std::vector<Variant> variants;
  for (const auto& entry : patterns_) {
    const PatternKey key(entry.second.field, entry.second.example, entry.second.tokens);
    if (key.word_count() <= kMinWords) continue;
    key.for_each_generalisation(
        [&](size_t token, uint64_t general) { variants.push_back({general, entry.first, token}); });
  }
  bool has_merged = false;
  for (const std::span<const Variant> group : groups_of(variants, patterns_)) {
    const uint64_t general = group.front().general;
    // Messages that already have a variable there are stronger evidence than one more word.
    const size_t evidence =
        (patterns_.contains(general) ? 2 : 0) +
        std::ranges::count_if(group, [this](const Variant& v) { return patterns_.contains(v.pattern); });
    std::vector<Variant> merging;
    std::ranges::copy_if(group, std::back_inserter(merging), [&](const Variant& variant) {
      const auto found = patterns_.find(variant.pattern);
      return found != patterns_.end() &&
             evidence >= variants_needed(found->second.tokens[variant.token].kind);
    });
    for (const Variant& variant : merging) {
      auto node = patterns_.extract(variant.pattern);
      if (const auto found = patterns_.find(general); found != patterns_.end()) {
        found->second.counts.add(node.mapped().counts);
      } else {
        make_variable(node.mapped().tokens, variant.token);
        patterns_.emplace(general, std::move(node.mapped()));
      }
      has_merged = true;
    }
  }
  return has_merged;
}

void PatternTable::merge() {
  for (int round = 0; round < kMaxMergeRounds && merge_once();) ++round;
}

void PatternTable::make_room() {
  merge();
  if (patterns_.size() <= capacity_ / 2) return;
  std::vector<std::pair<double, uint64_t>> by_bytes;
  by_bytes.reserve(patterns_.size());
  for (const auto& [key, pattern] : patterns_) by_bytes.emplace_back(pattern.counts.bytes, key);
  std::ranges::sort(by_bytes);
  by_bytes.resize(patterns_.size() - capacity_ / 2);
  for (const auto& [bytes, key] : by_bytes) ungrouped_.add(patterns_.extract(key).mapped().counts);
}

std::vector<Pattern> PatternTable::finish() {
  merge();
  std::vector<Pattern> ranked;
  ranked.reserve(patterns_.size());
  for (auto& [key, pattern] : patterns_) ranked.push_back(std::move(pattern));
  patterns_.clear();
  std::ranges::sort(ranked, [](const Pattern& a, const Pattern& b) {
    return std::tie(b.counts.bytes, a.example) < std::tie(a.counts.bytes, b.example);
  });
  return ranked;
}

}  // namespace rollway::commands

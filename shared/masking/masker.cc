#include "shared/masking/masker.h"

#include <cstring>

#include "shared/masking/addresses.h"
#include "shared/masking/cards.h"
#include "shared/masking/characters.h"
#include "shared/masking/scanner.h"

namespace rollway::masking {
namespace {

// Of two with one start, the longer comes first.
[[gnu::noinline]] bool comes_before(const Secret& a, const Secret& b) {
  if (a.start != b.start) return a.start < b.start;
  return a.end != b.end ? a.end > b.end : a.kind < b.kind;
}

}  // namespace

// Copies the text with masks in place of the secrets, which it must be given in their order.
class Masker::Writer {
 public:
  Writer(const Masker& masker, std::string& out, FunctionRef<bool()> is_json, Report report)
      : masker_(masker), out_(out), is_json_(is_json), report_(report) {}

  void add(const Secret& secret) {
    const Span span{std::max(copied_, masker_.input_.to_raw(secret.start)),
                    masker_.input_.to_raw(secret.end)};
    if (span.is_empty()) return;
    // An address has no quote, and in JSON it can only be inside a string.
    if (secret.kind == Kind::kEmail || secret.kind == Kind::kIp) return replace(span, secret.kind);
    position_.move_to(span.start);
    if ((position_.depth() == 0 || is_one_of('"', raw_.substr(span.start, span.size()))) && is_document())
      return replace_tokens(span, secret.kind);
    const Span number = position_.bare_number(span);
    if (number.is_empty() || number.start < copied_) return replace(span, secret.kind);
    replace(number, secret.kind, position_.quote());
  }

  void finish() { out_ += raw_.substr(copied_); }

 private:
  bool is_document() {
    if (!is_document_)
      is_document_ = is_one_of(char_at(raw_, skip(raw_, 0, is_space)), "{[\xEF") && is_json_();
    return *is_document_;
  }

  // In a document, the quotes and the punctuation stay. A number or a literal becomes a string.
  void replace_tokens(Span span, Kind kind) {
    for (size_t at = span.start; at < span.end; at = std::max(at + 1, copied_)) {
      position_.move_to(at);
      if (position_.depth() > 0) {
        size_t end = at;
        while (end < span.end && raw_[end] != '"') end += raw_[end] == '\\' ? 2 : 1;
        if (end > at) replace({at, end}, kind);
      } else if (is_literal_part(raw_[at])) {
        replace({skip_back(raw_, at, is_literal_part), skip(raw_, at, is_literal_part)}, kind, "\"");
      }
    }
  }

  void replace(Span span, Kind kind, std::string_view quote = {}) {
    const Unescaped& input = masker_.input_;
    const size_t start = input.from_raw(span.start, false);
    const std::string_view secret = input.text().substr(start, input.from_raw(span.end, true) - start);
    out_ += raw_.substr(copied_, span.start - copied_);
    if (!quote.empty()) out_ += quote;
    masker_.style_.append(kind, secret, out_);
    if (!quote.empty()) out_ += quote;
    copied_ = span.end;
    report_(kind, secret);
  }

  const Masker& masker_;
  std::string_view raw_ = masker_.raw_;
  std::string& out_;
  FunctionRef<bool()> is_json_;
  Report report_;
  JsonPosition position_{raw_};
  std::optional<bool> is_document_;
  size_t copied_ = 0;
};

void Masker::find(std::string_view text, Name name) {
  raw_ = text;
  find_secrets(text, kinds_, input_, found_);
  if (name == Name::kOrdinary) return;
  if (const Secret secret = secret_in_value(name, input_.text(), kinds_); !secret.is_empty())
    found_.push_back(secret);
}

bool Masker::add_matches(const text::Regex& regex, text::Matcher& matcher) {
  using Result = text::Regex::Result;
  const size_t groups = regex.group_count();
  // The regex may be written for either form of the text.
  for (const bool is_raw : {true, false}) {
    const std::string_view text = is_raw ? raw_ : input_.text();
    if (!is_raw && text.data() == raw_.data()) break;
    Result result = matcher.first(regex, text);
    for (; result == Result::kMatch; result = matcher.next()) {
      const auto add = [&](std::string_view part) {
        if (part.empty()) return;
        const auto start = static_cast<size_t>(part.data() - text.data());
        const size_t end = start + part.size();
        found_.push_back(
            {is_raw ? Span{input_.from_raw(start, false), input_.from_raw(end, true)} : Span{start, end},
             Kind::kRegex});
      };
      bool has_group = false;
      for (size_t group = 1; group <= groups; ++group) {
        has_group = has_group || matcher.group(group).data() != nullptr;
        add(matcher.group(group));
      }
      if (!has_group) add(matcher.group(0));
    }
    if (result == Result::kLimit) return false;
  }
  return true;
}

void Masker::add_occurrences(std::string_view secret, Kind kind) {
  constexpr size_t kLongSize = 8;
  const std::string_view text = input_.text();
  const auto joins = [text](size_t at) {
    return is_alnum(char_at(text, at - 1)) && is_alnum(char_at(text, at));
  };
  for (size_t at = 0; at + secret.size() <= text.size();) {
    // Unlike find(), memmem is linear on any input.
    const void* match = memmem(text.data() + at, text.size() - at, secret.data(), secret.size());
    if (match == nullptr) break;
    const size_t start = static_cast<const char*>(match) - text.data();
    at = start + secret.size();
    if (secret.size() >= kLongSize || (!joins(start) && !joins(at))) found_.push_back({{start, at}, kind});
  }
}

void Masker::apply_field_name(std::string_view name) {
  if (found_.size() != 1 || found_[0].size() != raw_.size()) return;
  const Kind kind = found_[0].kind;
  if ((kind == Kind::kIp && !is_one_of(':', raw_) && names_version(name)) ||
      (kind == Kind::kCard && names_trace(name)))
    found_.clear();
}

// Sorts the secrets, joins those that overlap, and leaves out those that are masks already.
void Masker::merge() {
  std::erase_if(found_, [this](const Secret& secret) { return style_.is_masked(input_.text(), secret); });
  if (found_.size() < 2) return;
  std::ranges::sort(found_, comes_before);
  size_t last = 0;
  for (const Secret& secret : found_) {
    Secret& previous = found_[last];
    if (secret.start >= previous.end) {
      found_[++last] = secret;
    } else if (secret.end > previous.end) {
      previous.end = secret.end;
      if (previous.kind != secret.kind) previous.kind = Kind::kToken;  // of which no part is kept
    }
  }
  found_.resize(last + 1);
}

bool Masker::write(std::string& out, size_t room, FunctionRef<bool()> is_json, Report report) {
  merge();
  out.clear();
  Writer writer(*this, out, is_json, report);
  for (const Secret& secret : found_) {
    writer.add(secret);
    if (out.size() > room) return false;
  }
  writer.finish();
  return out.size() <= room;
}

}  // namespace rollway::masking

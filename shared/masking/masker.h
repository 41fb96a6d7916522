#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/function_ref.h"
#include "shared/masking/json_position.h"
#include "shared/masking/mask_style.h"
#include "shared/masking/named_values.h"
#include "shared/text/regex.h"

namespace rollway::masking {

// Finds and replaces the secrets of one text at a time: find(), any of the add functions, and write().
// It belongs to one thread, and allocates only for a text with secrets or escapes.
class Masker {
 public:
  // A secret that write() has replaced, without its escapes. The text is valid during the call.
  using Report = FunctionRef<void(Kind kind, std::string_view secret)>;

  // `style` must outlive it.
  Masker(Kinds kinds, const MaskStyle& style) : kinds_(kinds), style_(style) {}

  // Starts on a text, which must stay valid until write() has returned. `name` says what the field that holds
  // it is called.
  void find(std::string_view text, Name name = Name::kOrdinary);
  // Adds what the regex's groups match, or all that it matches if it has none. False if it hit its limit.
  bool add_matches(const text::Regex& regex, text::Matcher& matcher);
  // Adds each place where this secret stands as a word of its own, or anywhere if it is long.
  void add_occurrences(std::string_view secret, Kind kind);
  // Forgets an address or a card that is the whole text, if the field's name says that it is a version or an
  // id.
  void apply_field_name(std::string_view name);

  bool has_secrets() const { return !found_.empty(); }

  // Sets `out` to the masked text. JSON stays valid: `is_json` tells whether the text is a document, and is
  // asked at most once. Returns false as soon as `out` is larger than `room`.
  bool write(std::string& out, size_t room, FunctionRef<bool()> is_json, Report report);

 private:
  class Writer;

  void merge();

  Kinds kinds_;
  const MaskStyle& style_;
  std::string_view raw_;
  Unescaped input_;
  std::vector<Secret> found_;  // in input_.text()
};

}  // namespace rollway::masking

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/event/batch.h"
#include "shared/event/field_path.h"

namespace rollway::text {

// Text resolved for each event: %{field}, %{field:fallback}, %Y %m %d %H from its time, and %%.
// It never changes, and any thread may use it.
class Template {
 public:
  // Throws Error.
  explicit Template(std::string_view text);

  const std::string& text() const { return text_; }
  // The fields that it reads.
  std::vector<std::string> fields() const;
  bool is_constant() const;
  bool uses_time() const;
  // The literal text before the first substitution.
  std::string_view prefix() const;

  // The result, viewing this template, the event or `scratch`; nullopt if a field with no fallback is
  // missing or null. Events of one batch whose fields are the same_as() each other give the same result.
  // `clean`, if given, may rewrite each field's text where it stands in `scratch`, from `start` on.
  using Cleaner = void (*)(std::string& scratch, size_t start);
  std::optional<std::string_view> render(const Event& event, const Batch& batch, std::string& scratch,
                                         Cleaner clean = nullptr) const;

  // Why render() gave nullopt for the sink's `option`. It names fields, and quotes no value.
  std::string describe_missing(const Event& event, std::string_view option) const;

 private:
  // Literal text, a field with its fallback, or one of the letters YmdH.
  struct Part {
    std::optional<std::string> text;
    std::optional<FieldPath> field;
    char time_unit = 0;
  };

  static std::optional<std::string_view> text_of(const Part& part, const Event& event, std::string& nested);

  std::string text_;
  std::vector<Part> parts_;
};

// The event's @timestamp (RFC 3339, or milliseconds since 1970), else its time of receipt.
int64_t event_time(const Event& event, const Batch& batch);

}  // namespace rollway::text

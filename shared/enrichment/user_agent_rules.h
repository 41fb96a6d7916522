#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/text/regex.h"

namespace rollway::enrichment {

// What a User-Agent header says. A name is "Other" if no rule matches, and any other unknown part is empty.
struct UserAgent {
  enum Part { kName, kVersion, kOsName, kOsVersion, kDeviceName, kDeviceBrand, kDeviceModel, kPartCount };
  std::array<std::string, kPartCount> parts;
};

// The rules of uap-core's regexes.yaml. They never change, and any number of threads may use them at once.
class UserAgentRules {
 public:
  // Callers cut a header to this size. Beyond it, each regex would be compiled again to count its steps.
  static constexpr size_t kMaxHeaderSize = 1024;

  // Throws Error, which names the line.
  explicit UserAgentRules(std::string_view yaml);

  // Nothing if a regex hits its limit. The result depends on nothing but the header, so it can be cached.
  std::optional<UserAgent> parse(std::string_view header) const;

 private:
  // A name and four parts of a version; or a device's name, brand and model.
  using Values = std::array<std::string, 5>;
  struct Rule {
    text::Regex regex;
    Values replacements;  // with $1 to $9 for groups
  };

  static std::optional<Values> first_match(const std::vector<Rule>& rules, std::string_view header,
                                           text::Matcher& matcher);

  std::vector<Rule> browsers_;
  std::vector<Rule> systems_;
  std::vector<Rule> devices_;
};

}  // namespace rollway::enrichment

#pragma once

#include <string>
#include <string_view>

// Other engines' regexes, rewritten to mean the same to PCRE2. Each function throws Error for a pattern
// that is wrong, or that has no equivalent.
namespace rollway::importers {

// Flume's regexes are Java's, and Logstash's are Ruby's.
enum class Dialect { kJava, kRuby };

// For any text. It may start with an option, and so cannot be put inside another pattern.
std::string translate_regex(std::string_view pattern, Dialect dialect);
// For text without line breaks, such as a name, or for part of a grok pattern, whose %{...} it keeps.
std::string translate_regex_part(std::string_view pattern, Dialect dialect);

// Java's pattern for the whole name of a Kafka topic, as the POSIX extended regex that librdkafka takes.
std::string translate_topic_regex(std::string_view pattern);

// A pattern that matches only where `part` covers all of the text.
std::string anchored(std::string_view part);
// Whether a PCRE2 pattern matches anywhere in the text.
bool matches(std::string_view regex, std::string_view text);
// A pattern that matches this text.
std::string literal_regex(std::string_view text);

// The `replacement` of a search_replace whose translated pattern is `regex`.
std::string translate_replacement(std::string_view replacement, const std::string& regex, Dialect dialect);
std::string literal_replacement(std::string_view text);

}  // namespace rollway::importers

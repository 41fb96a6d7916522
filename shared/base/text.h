#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rollway {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Control characters as escapes, so that a user's text cannot steer a terminal or forge a log line.
std::string printable(std::string_view text);
// A user's text for a message: printable, in double quotes, cut at 80 bytes, with secrets hidden.
std::string quote(std::string_view text);

// The candidate that `word` most likely misspells, or "" if none is close.
std::string closest(std::string_view word, const std::vector<std::string>& candidates);
// `did you mean "x"?`, or else a list of the candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

// Names of topologies, components, targets and nodes become znode and file names, so they are 1 to 128
// letters, digits, '_', '-' and '.', and do not start with '.' or '-'.
bool is_name(std::string_view text);
constexpr std::string_view kNameRule =
    "use 1 to 128 letters, digits, '_', '-' and '.', not starting with '.' or '-'";

}  // namespace rollway

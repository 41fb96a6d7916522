#include "node/survey/rotation.h"

#include <algorithm>
#include <array>

namespace rollway {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_separator(char letter) { return letter == '.' || letter == '-' || letter == '_'; }

// Adds what is left of `text` without each ending that is a separator and then a number or a date.
void add_bases(std::string_view text, std::string_view extension, std::vector<RotationBase>& bases) {
  if (text.empty() || !is_digit(text.back())) return;
  for (size_t at = text.size() - 1; at > 0 && text[at - 1] != '/'; --at) {
    const char letter = text[at];
    if (is_separator(letter)) {
      bases.push_back({std::string(text.substr(0, at)).append(extension), extension.empty()});
    } else if (!is_digit(letter) && letter != 'T' && letter != ':') {
      return;
    }
  }
}

std::string scheme_of(std::string_view path) {
  std::string scheme(without_gz(path));
  std::erase_if(scheme, is_digit);
  return scheme;
}

}  // namespace

std::string_view without_gz(std::string_view path) {
  return path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
}

std::vector<RotationBase> rotation_bases(std::string_view path) {
  std::vector<RotationBase> bases;
  const std::string_view plain = without_gz(path);
  if (plain != path) bases.push_back({std::string(plain), true});
  add_bases(plain, "", bases);
  const size_t dot = plain.find_last_of("./");
  if (dot != std::string_view::npos && plain[dot] == '.' && !is_digit(plain.back())) {
    add_bases(plain.substr(0, dot), plain.substr(dot), bases);
  }
  return bases;
}

bool is_named_after(std::string_view path, std::string_view home) {
  if (path.size() > home.size() && path.starts_with(home)) return true;
  const std::vector<RotationBase> bases = rotation_bases(path);
  return std::any_of(bases.begin(), bases.end(), [&](const RotationBase& base) { return base.path == home; });
}

bool is_same_scheme(std::string_view one, std::string_view other) {
  return scheme_of(one) == scheme_of(other);
}

bool is_named_older(std::string_view one, std::string_view other) {
  one = without_gz(one);
  other = without_gz(other);
  // The highest counter that is told from a date.
  constexpr size_t kLongestCounter = 3;
  const auto is_counted = [](std::string_view path) {
    const size_t dot = path.find_last_not_of("0123456789");
    if (dot == std::string_view::npos || path[dot] != '.' || path.size() - dot - 1 > kLongestCounter)
      return false;
    return dot + 1 < path.size();
  };
  if (is_counted(one) != is_counted(other)) return is_counted(one);
  const auto key = [](std::string_view path) { return std::pair(path.size(), path); };
  return is_counted(one) ? key(one) > key(other) : key(one) < key(other);
}

bool is_foreign_archive(std::string_view path) {
  constexpr std::array<std::string_view, 6> kEndings{".xz", ".bz2", ".zst", ".lz4", ".zip", ".Z"};
  return std::any_of(kEndings.begin(), kEndings.end(),
                     [&](std::string_view end) { return path.ends_with(end); });
}

}  // namespace rollway

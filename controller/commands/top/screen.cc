#include "controller/commands/top/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr const char* kClear = "\x1b[2J";
// With wrapping off, the terminal itself cuts what is too wide.
constexpr const char* kHomeWithoutWrapping = "\x1b[H\x1b[?7l";
constexpr const char* kEndLine = "\x1b[K\n";
constexpr const char* kClearRestAndWrap = "\x1b[J\x1b[?7h";

}  // namespace

Screen::Screen() : is_terminal_(console::is_terminal()) {}

size_t Screen::height() const {
  winsize size{};
  const bool is_known = is_terminal_ && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1;
  // The cursor rests on the last line.
  return is_known ? size.ws_row - 1 : SIZE_MAX;
}

void Screen::show(const std::vector<std::string>& lines) {
  const bool is_first = std::exchange(is_first_, false);
  if (!is_terminal_) return console::print((is_first ? "" : "\n") + join(lines, "\n") + "\n");
  std::string text = std::string(is_first ? kClear : "") + kHomeWithoutWrapping;
  for (size_t i = 0; i < lines.size() && i < height(); ++i) text += lines[i] + kEndLine;
  console::print(text + kClearRestAndWrap);
}

}  // namespace rollway::commands

#include "controller/commands/rollout/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "controller/console/output.h"
#include "shared/base/text.h"

namespace rollway::commands {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr Millis kPlainInterval = 5s;
constexpr size_t kBarWidth = 20;

size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(const console::Call& call)
    : call_(call), is_live_(console::is_terminal() && !call.wants_json()) {}

void Progress::say(std::string_view line) {
  erase();
  call_.say(line);
  last_line_ = now();
}

void Progress::show(size_t passed, size_t total, const std::string& state) {
  if (!is_live_) {
    if (since(last_line_) >= kPlainInterval) say(fmt::format("  {}/{} passed; {}", passed, total, state));
    return;
  }
  const size_t filled = total == 0 ? 0 : std::min(kBarWidth, kBarWidth * passed / total);
  const std::string line =
      fmt::format("[{}{}] {}/{}  {}s  {}", std::string(filled, '#'), std::string(kBarWidth - filled, '.'),
                  passed, total, since(start_) / 1s, printable(state))
          .substr(0, terminal_width() - 1);
  if (std::exchange(drawn_, line) != line) console::print(kEraseLine + line);
}

void Progress::erase() noexcept {
  if (std::exchange(drawn_, "").empty()) return;
  std::fputs(kEraseLine, stdout);
  std::fflush(stdout);
}

}  // namespace rollway::commands

#include "shared/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "shared/base/text.h"
#include "shared/base/time.h"

namespace rollway::log {
namespace {

constexpr int kLinesPerWindow = 20;
constexpr Millis kWindow = 10s;
// Hiding a shorter value would garble unrelated text, and so show where the value occurs.
constexpr size_t kMinSecret = 4;

struct Site {
  Instant window_start;
  int lines = 0;
};

struct LongestFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

std::string as_text(std::string_view time, std::string_view level, std::string_view message) {
  return fmt::format("{} {:7} {}", time, level, printable(message));
}

struct State {
  State() { logger.set_pattern("%v"); }

  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Level> level = Level::kInfo;
  Layout layout = as_text;
  std::mutex mutex;
  std::map<const char*, Site> sites;
  std::map<std::string, std::string, LongestFirst> secrets;
};

// Never destroyed: the client libraries' threads may log while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// How many lines of this site were left out before this one, or -1 if this one is left out too.
int admit(const char* format) {
  const std::lock_guard lock(state().mutex);
  Site& site = state().sites[format];
  const Instant time = now();
  if (site.lines > 0 && time - site.window_start < kWindow) return ++site.lines > kLinesPerWindow ? -1 : 0;
  return std::max(0, std::exchange(site, Site{time, 1}).lines - kLinesPerWindow);
}

}  // namespace

void set_level(Level level) { state().level = level; }

void set_layout(Layout layout) { state().layout = layout; }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (level < state().level) return;
  const int left_out = state().level == Level::kDebug ? 0 : admit(format.data());
  if (left_out < 0) return;
  std::string line = redact(fmt::vformat(format, args));
  if (left_out > 0) line += fmt::format(" ({} like this were left out)", left_out);
  constexpr std::array kNames{"debug", "info", "warning", "error"};
  line = state().layout(format_time(epoch_millis()), kNames.at(static_cast<size_t>(level)), line);
  state().logger.log(spdlog::level::info, spdlog::string_view_t(line));
}

void hide(std::string secret, std::string stand_in) {
  if (secret.size() < kMinSecret) return;
  const std::lock_guard lock(state().mutex);
  state().secrets.emplace(std::move(secret), std::move(stand_in));
}

std::string redact(std::string text) {
  const std::lock_guard lock(state().mutex);
  for (const auto& [secret, stand_in] : state().secrets) text = replace_all(text, secret, stand_in);
  return text;
}

}  // namespace rollway::log

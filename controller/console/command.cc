#include "controller/console/command.h"

#include <pwd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "controller/console/output.h"
#include "shared/base/address.h"
#include "shared/base/digits.h"
#include "shared/base/text.h"
#include "shared/base/units.h"

namespace rollway::console {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

std::string Call::text(const std::string& flag) const { return has(flag) ? flags.at(flag).back() : ""; }

std::vector<std::string> Call::texts(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>();
}

int64_t Call::number(const std::string& flag, int64_t fallback, int64_t lowest) const {
  return has(flag) ? parse_number(text(flag), "--" + flag, lowest) : fallback;
}

Millis Call::duration(const std::string& flag, Millis fallback) const {
  try {
    return has(flag) ? parse_duration(text(flag)) : fallback;
  } catch (const Error& error) {
    throw UsageError("--{}: {}", flag, error.what());
  }
}

fleet::Store& Call::store() {
  if (store_) return *store_;
  if (text("zookeeper").empty())
    throw UsageError("no fleet is named; give --zookeeper HOSTS[/chroot] or set ROLLWAY_ZOOKEEPER");
  zookeeper::ClientOptions options;
  try {
    options = zookeeper::parse_ensemble(text("zookeeper"));
  } catch (const Error& error) {
    throw UsageError("--zookeeper: {}", error.what());
  }
  const std::string credentials = fleet::load_credentials(text("zookeeper-auth-file"));
  if (!credentials.empty()) options.credentials = {credentials};
  options.session_timeout = kCommandSession;
  options.connect_timeout = duration("connect-timeout", 10s);
  store_ = std::make_unique<fleet::Store>(std::move(options));
  return *store_;
}

void Call::say(std::string_view line) const { print(printable(line) + "\n", wants_json() ? stderr : stdout); }

void Call::warn(std::string_view line) const { print("warning: " + printable(line) + "\n", stderr); }

void Call::answer(const Json& json) const {
  if (wants_json()) print(json.dump() + "\n");
}

int64_t parse_number(std::string_view text, std::string_view subject, int64_t lowest) {
  const auto number = rollway::parse_number<int64_t>(text);
  if (!number || *number < lowest)
    throw UsageError("{}: expected a whole number from {} up, not {}", subject, lowest, quote(text));
  return *number;
}

std::string author() {
  if (const char* const given = std::getenv("ROLLWAY_AUTHOR")) return given;
  const passwd* const user = ::getpwuid(::getuid());

  return (user != nullptr ? user->pw_name : std::to_string(::getuid())) + "@" + host_name();
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

bool was_interrupted() { return interrupted; }

bool pause_for(Millis time) {
  for (const Instant start = now(); !interrupted && since(start) < time;)
    std::this_thread::sleep_for(std::min<Millis>(100ms, time - since(start)));
  return !interrupted;
}

}  // namespace rollway::console

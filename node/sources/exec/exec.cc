#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <concepts>

#include "node/runtime/source.h"
#include "node/sources/exec/child_process.h"
#include "shared/base/backoff.h"
#include "shared/base/text.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/log/log.h"

namespace rollway::sources::exec {
namespace {

using catalog::sources::ExecOptions;

// Waits for the processes that no source owns any more, so that none stays a zombie.
class Reaper : public Resource {
 public:
  explicit Reaper(Node& node) : timer_(node.loop) {}

  void adopt(pid_t pid) {
    pids_.push_back(pid);
    if (!timer_.is_pending()) reap();
  }

 private:
  void reap() {
    std::erase_if(pids_, [](pid_t pid) { return ::waitpid(pid, nullptr, WNOHANG) != 0; });
    if (!pids_.empty()) timer_.start(200ms, [this] { reap(); });
  }

  std::vector<pid_t> pids_;
  Timer timer_;
};

size_t waiting_bytes(const Fd& pipe) {
  int count = 0;
  return ::ioctl(pipe.get(), FIONREAD, &count) == 0 ? count : 0;
}

// A run ends when its output is closed and the command has exited. While the channels are full the pipe is
// not read, and so the command waits.
class Exec : public Source {
 public:
  explicit Exec(const SourceSetup& setup)
      : node_(setup.node),
        reaper_(setup.node.resource<Reaper>()),
        name_(setup.topology + "/" + setup.name),
        port_(setup.port),
        options_(setup.options<ExecOptions>()),
        readers_(options_.reading, setup.node.settings.plugin_dir) {
    in_option("command", [&] { node_.permissions.check_exec(); });
    if (options_.command.size() == 1) options_.command.insert(options_.command.begin(), {"/bin/sh", "-c"});
    if (node_.settings.once) options_.restart = ExecOptions::Restart::kNever;
  }

  void start() override { launch(); }

  bool can_reread() const override { return false; }

  // Ends the command, and keeps reading until its output closes, since it may flush its buffers as it exits.
  void drain(const Callback& done) override {
    timer_.cancel();
    if (!reader_) return done();
    on_drained_ = done;
    // Read what is in the pipe now, so that it comes before the output of any successor.
    if (const size_t waiting = waiting_bytes(child_->output); waiting > 0) read_batch(waiting);
    child_->end();
    timer_.start(kDrainTimeout, done);
    read_output();
  }

  // What the command has written goes into the channels, full or not.
  void stop() override {
    timer_.cancel();
    if (!child_) return;
    if (reader_) {
      if (const size_t waiting = waiting_bytes(child_->output); waiting > 0) read_batch(waiting);
      end_output();
    }
    reaper_.adopt(child_->pid());
    release_child();
  }

  void resume() override {
    if (reader_) read_output();
  }

  bool is_exhausted() const override { return !child_ && !timer_.is_pending(); }

  void report(status::Source& status) const override {
    if (failure_) status.trouble = failure_->what();
    if (child_) status.pid = child_->pid();
    status.runs = runs_;
    readers_.report(status);
  }

 private:
  // A run that lasts this long resets the backoff.
  static constexpr Millis kStableRunTime = 10s;
  // The command is killed after a second. A process that has left its group may hold the pipe for ever.
  static constexpr Millis kDrainTimeout = 1200ms;
  // A command that is blocked on a full pipe cannot finish in time, so this much is read without room.
  static constexpr size_t kDrainAllowance = 1 * kMiB;

  void launch() {
    ++runs_;
    last_stderr_line_.clear();
    try {
      child_.emplace(options_.command, options_.standard_error);
    } catch (const Error& error) {
      return end_run(error);
    }
    reader_ = readers_.open({});
    output_watch_.emplace(node_.loop, child_->output.get());
    output_watch_->when_readable([this] { read_output(); });
    if (child_->errors) {
      errors_watch_.emplace(node_.loop, child_->errors.get());
      errors_watch_->when_readable([this] { read_errors(); });
    }
    timer_.start(kStableRunTime, [this] {
      failure_.reset();
      backoff_.reset();
    });
  }

  void read_output() {
    const bool needs_room = !on_drained_ || drained_bytes_ >= kDrainAllowance;
    if (needs_room && !port_.has_room()) return;
    // An empty pipe is read too, since only a read shows that it is closed.
    const std::optional<size_t> count = read_batch(std::max<size_t>(waiting_bytes(child_->output), 1));
    if (count == 0 || reader_->damage()) {
      if (count != 0) child_->end();
      end_output();
      return on_drained_ ? on_drained_() : await_exit({1ms, 1s});
    }
    if (count) {
      if (on_drained_) drained_bytes_ += *count;
      // The timer lets the loop do other work, and a steady writer fill a batch.
      return flush_timer_.start(*count < 16 * kKiB ? 2ms : 0ms, [this] { read_output(); });
    }
    emit([&](Batch& batch) { reader_->expire(batch, now(), options_.unterminated_timeout.value); });
    if (const auto due = reader_->deadline(options_.unterminated_timeout.value)) {
      flush_timer_.start(std::chrono::ceil<Millis>(*due - now()), [this] { read_output(); });
    }
    output_watch_->when_readable([this] { read_output(); });
  }

  // Returns the number of bytes read: nullopt if the pipe is empty, and 0 at its end.
  std::optional<size_t> read_batch(size_t size) {
    ssize_t count = 0;
    bool is_empty = false;
    emit([&](Batch& batch) {
      char* buffer = batch.arena.allocate(size);
      count = TEMP_FAILURE_RETRY(::read(child_->output.get(), buffer, size));
      is_empty = count < 0 && errno == EAGAIN;
      if (count > 0) reader_->read({buffer, static_cast<size_t>(count)}, batch, now());
    });
    while (reader_->has_backlog()) emit([&](Batch& batch) { reader_->read({}, batch, now()); });
    return is_empty ? std::nullopt : std::optional<size_t>(std::max<ssize_t>(count, 0));
  }

  void emit(const std::invocable<Batch&> auto& fill) {
    auto batch = std::make_unique<Batch>();
    fill(*batch);
    if (!batch->events.empty()) port_.emit(std::move(batch), [] {});
  }

  void end_output() {
    emit([&](Batch& batch) { reader_->finish(batch); });
    damage_ = reader_->damage();
    reader_.reset();
    output_watch_.reset();
    flush_timer_.cancel();
  }

  void read_errors() {
    std::array<char, 4 * kKiB> buffer;
    const ssize_t count = ::read(child_->errors.get(), buffer.data(), buffer.size());
    if (count == 0) return errors_watch_.reset();
    for (const std::string& line :
         split({buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}, '\n')) {
      if (trim(line).empty()) continue;
      last_stderr_line_ = printable(trim(line).substr(0, 200));
      log::warning("{}: the command wrote to stderr: {}", name_, last_stderr_line_);
    }
    errors_watch_->when_readable([this] { read_errors(); });
  }

  void await_exit(Backoff poll) {
    int status = 0;
    if (::waitpid(child_->pid(), &status, WNOHANG) == 0) {
      const Millis delay = poll.next();
      return timer_.start(delay, [this, poll] { await_exit(poll); });
    }
    timer_.cancel();
    if (errors_watch_) read_errors();
    release_child();
    const std::string detail = last_stderr_line_.empty() ? "" : ": " + last_stderr_line_;
    if (damage_) return end_run(Error("the command's output cannot be read: {}{}", damage_->what(), detail));
    if (WIFSIGNALED(status))
      return end_run(Error("the command was ended by signal {}{}", WTERMSIG(status), detail));
    if (WEXITSTATUS(status) == 0) return end_run(std::nullopt);
    end_run(Error("the command exited with status {}{}", WEXITSTATUS(status), detail));
  }

  void release_child() {
    errors_watch_.reset();
    reaper_.adopt(child_->guard());
    child_.reset();
  }

  void end_run(std::optional<Error> failure) {
    using enum ExecOptions::Restart;
    failure_ = std::move(failure);
    if (failure_) log::warning("{}: {}", name_, failure_->what());
    if (options_.restart == kNever || (options_.restart == kOnFailure && !failure_)) return;
    if (!failure_) backoff_.reset();
    timer_.start(failure_ ? backoff_.next_without_jitter() : options_.backoff, [this] { launch(); });
  }

  Node& node_;
  Reaper& reaper_;
  const std::string name_;
  SourcePort& port_;
  ExecOptions options_;
  deserializers::ReaderFactory readers_;

  std::optional<ChildProcess> child_;
  std::optional<Watch> output_watch_;
  std::optional<Watch> errors_watch_;
  std::unique_ptr<deserializers::Reader> reader_;  // while the output is open
  uint64_t runs_ = 0;
  Backoff backoff_{options_.backoff, std::max(options_.backoff, options_.max_backoff)};
  std::optional<Error> failure_;  // of the last run
  std::optional<Error> damage_;   // in its output
  std::string last_stderr_line_;
  Callback on_drained_;
  size_t drained_bytes_ = 0;
  Timer timer_{node_.loop};  // for the next change of state: launch, stable, exit or end of the drain
  Timer flush_timer_{node_.loop};
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<Exec>(setup); }

}  // namespace rollway::sources::exec

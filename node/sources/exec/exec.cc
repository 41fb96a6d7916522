#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "node/runtime/source.h"
#include "node/sources/exec/child_process.h"
#include "shared/base/text.h"
#include "shared/deserializers/reader_factory.h"
#include "shared/log/log.h"

namespace rollway::sources::exec {
namespace {

// Waits for the processes that no source wants any more, so that none stays a zombie.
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
        reading_(setup.normalised, setup.node.settings.plugin_dir),
        arguments_(setup.normalised["command"].texts()),
        restart_(setup.node.settings.once ? "never" : setup.normalised["restart"].text()),
        stderr_(setup.normalised["stderr"].text()),
        first_backoff_(setup.normalised["backoff"].millis()),
        max_backoff_(std::max(first_backoff_, setup.normalised["max_backoff"].millis())),
        unterminated_timeout_(setup.normalised["unterminated_timeout"].millis()),
        backoff_(first_backoff_),
        timer_(setup.node.loop),
        flush_timer_(setup.node.loop) {
    try {
      node_.permissions.check_exec();
    } catch (const Error& error) {
      throw error.at("command");
    }
    if (arguments_.size() == 1) arguments_.insert(arguments_.begin(), {"/bin/sh", "-c"});
  }

  void start() override { launch(); }

  bool can_reread() const override { return false; }

  // Ends the command, and reads on until its output closes: a program may flush its buffers as it exits.
  void drain(const Callback& done) override {
    timer_.cancel();
    if (!reader_) return done();
    on_drained_ = done;
    // These go ahead of whatever a successor reads.
    if (const size_t waiting = waiting_bytes(child_->output); waiting > 0) read_batch(waiting);
    child_->end();
    timer_.start(kDrainTime, done);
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
    dismiss();
  }

  void resume() override {
    if (reader_) read_output();
  }

  bool is_exhausted() const override { return !child_ && !timer_.is_pending(); }

  void report(status::Source& status) const override {
    if (!trouble_.empty()) status.trouble = trouble_;
    if (child_) status.pid = child_->pid();
    status.runs = runs_;
    reading_.report(status);
  }

 private:
  // A run that lasts this long is taken for a recovery.
  static constexpr Millis kSteady = 10s;
  // The command is killed after a second. A process that has left its group may hold the pipe for ever.
  static constexpr Millis kDrainTime = 1200ms;
  // A command that is blocked on a full pipe cannot finish in time, so this much is read without room.
  static constexpr size_t kDrainAllowance = 1 * kMiB;

  void launch() {
    ++runs_;
    last_error_.clear();
    using enum ChildProcess::Errors;
    try {
      child_.emplace(arguments_, stderr_ == "log" ? kApart : stderr_ == "read" ? kWithOutput : kNowhere);
    } catch (const Error& error) {
      return end_run(error.what());
    }
    reader_ = reading_.open({});
    output_watch_.emplace(node_.loop, child_->output.get());
    output_watch_->when_readable([this] { read_output(); });
    if (child_->errors) {
      errors_watch_.emplace(node_.loop, child_->errors.get());
      errors_watch_->when_readable([this] { read_errors(); });
    }
    timer_.start(kSteady, [this] {
      trouble_.clear();
      backoff_ = first_backoff_;
    });
  }

  void read_output() {
    const bool needs_room = !on_drained_ || drained_bytes_ >= kDrainAllowance;
    if (needs_room && !port_.has_room()) return;
    // An empty pipe is still read, for that is how its end shows.
    const std::optional<size_t> count = read_batch(std::max<size_t>(waiting_bytes(child_->output), 1));
    if (count == 0 || !reader_->damage().empty()) {
      if (count != 0) child_->end();
      end_output();
      return on_drained_ ? on_drained_() : await_exit(1ms);
    }
    if (count) {
      if (on_drained_) drained_bytes_ += *count;
      // The timer lets the loop do other work, and a steady writer fill a batch.
      return flush_timer_.start(*count < 16 * kKiB ? 2ms : 0ms, [this] { read_output(); });
    }
    auto batch = std::make_unique<Batch>();
    reader_->expire(*batch, now(), unterminated_timeout_);
    emit(std::move(batch));
    if (const auto due = reader_->deadline(unterminated_timeout_)) {
      flush_timer_.start(std::chrono::ceil<Millis>(*due - now()), [this] { read_output(); });
    }
    output_watch_->when_readable([this] { read_output(); });
  }

  // Gives nothing if the pipe is empty, and 0 at its end.
  std::optional<size_t> read_batch(size_t size) {
    auto batch = std::make_unique<Batch>();
    char* buffer = batch->arena.allocate(size);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(child_->output.get(), buffer, size));
    if (count < 0 && errno == EAGAIN) return std::nullopt;
    if (count <= 0) return 0;
    reader_->read({buffer, static_cast<size_t>(count)}, *batch, now());
    emit(std::move(batch));
    while (reader_->has_backlog()) {
      batch = std::make_unique<Batch>();
      reader_->read({}, *batch, now());
      emit(std::move(batch));
    }
    return count;
  }

  void emit(std::unique_ptr<Batch> batch) {
    if (!batch->events.empty()) port_.emit(std::move(batch), [] {});
  }

  void end_output() {
    auto batch = std::make_unique<Batch>();
    reader_->finish(*batch);
    emit(std::move(batch));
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
      last_error_ = printable(trim(line).substr(0, 200));
      log::warning("{}: the command says: {}", name_, last_error_);
    }
    errors_watch_->when_readable([this] { read_errors(); });
  }

  void await_exit(Millis delay) {
    int status = 0;
    if (::waitpid(child_->pid(), &status, WNOHANG) == 0) {
      return timer_.start(delay, [this, delay] { await_exit(std::min<Millis>(2 * delay, 1s)); });
    }
    timer_.cancel();
    if (errors_watch_) read_errors();
    dismiss();
    std::string failure;
    if (!damage_.empty()) {
      failure = "the command's output cannot be read: " + damage_;
    } else if (WIFSIGNALED(status)) {
      failure = fmt::format("the command was ended by signal {}", WTERMSIG(status));
    } else if (WEXITSTATUS(status) != 0) {
      failure = fmt::format("the command exited with status {}", WEXITSTATUS(status));
    }
    end_run(failure.empty() || last_error_.empty() ? failure : failure + ": " + last_error_);
  }

  void dismiss() {
    errors_watch_.reset();
    reaper_.adopt(child_->guard());
    child_.reset();
  }

  void end_run(std::string failure) {
    trouble_ = std::move(failure);
    if (!trouble_.empty()) log::warning("{}: {}", name_, trouble_);
    if (restart_ == "never" || (restart_ == "on_failure" && trouble_.empty())) return;
    if (trouble_.empty()) backoff_ = first_backoff_;
    timer_.start(backoff_, [this] { launch(); });
    if (!trouble_.empty()) backoff_ = std::min(2 * backoff_, max_backoff_);
  }

  Node& node_;
  Reaper& reaper_;
  const std::string name_;
  SourcePort& port_;
  deserializers::ReaderFactory reading_;
  std::vector<std::string> arguments_;
  const std::string restart_;
  const std::string stderr_;
  const Millis first_backoff_;
  const Millis max_backoff_;
  const Millis unterminated_timeout_;

  std::optional<ChildProcess> child_;
  std::optional<Watch> output_watch_;
  std::optional<Watch> errors_watch_;
  std::unique_ptr<deserializers::Reader> reader_;  // while the output is open
  uint64_t runs_ = 0;
  Millis backoff_;
  std::string trouble_;
  std::string damage_;
  std::string last_error_;
  Callback on_drained_;
  size_t drained_bytes_ = 0;
  Timer timer_;
  Timer flush_timer_;
};

}  // namespace

std::unique_ptr<Source> make(const SourceSetup& setup) { return std::make_unique<Exec>(setup); }

}  // namespace rollway::sources::exec
